"""A run with a second host: a `cep node` on loopback, which has the second core to itself."""

import os
import re
import subprocess
from dataclasses import fields, replace

from programs import Command, Failure, Measurement, output_of


class CommandWithNode(Command):
    """Its topology has the node `second`. Starting that is not timed, but its CPU is counted."""

    def measure(self) -> Measurement:
        cep, certs = self.arguments[0], self.answer.with_name("certs")
        if not (certs / "second.pem").exists():
            output_of([cep, "certs", "second", "--out", certs])
        core = sorted(os.sched_getaffinity(0))[1]
        with subprocess.Popen(
            [cep, "node", "--cert", certs / "second.pem", "--listen", "127.0.0.1:0"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, [core]),
        ) as node:
            try:
                said = node.stderr.readline() if node.stderr else ""
                address = re.search(r"listens on (\S+:\d+)", said)
                if address is None:
                    raise Failure(f"the node did not start: {said}")
                own = {each.name: getattr(self, each.name) for each in fields(self)}
                own["arguments"] = [
                    *self.arguments,
                    f"--set=nodes.second.address={address[1]}",
                    f"--set=cluster.cert={certs / 'coordinator.pem'}",
                ]
                run = Command(**own).measure()
            finally:
                node.terminate()
            usage = os.wait4(node.pid, 0)[2]
        return replace(run, cpu_s=run.cpu_s + usage.ru_utime + usage.ru_stime)
