"""Runs the program that $CEP names, and encodes with Debian's python3-avro and python3-protobuf."""

import contextlib
import ctypes
import io
import json
import os
import pathlib
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
import unittest
import urllib.request

CEP = os.environ.get("CEP", "cep")
TIMEOUT = 60

try:
    import avro.datafile
    import avro.io
    import avro.schema
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
except ImportError as missing:
    raise unittest.SkipTest(str(missing)) from None


def record(name, **fields):
    """An Avro schema. A pair is a type with more keys for its field."""
    parts = [
        (key, *(each if isinstance(each, tuple) else (each, {}))) for key, each in fields.items()
    ]
    described = [{"name": key, "type": kind, **more} for key, kind, more in parts]
    return {"type": "record", "name": name, "fields": described}


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def datum(schema, row):
    out = io.BytesIO()
    avro.io.DatumWriter(avro.schema.parse(json.dumps(schema))).write(
        row, avro.io.BinaryEncoder(out)
    )
    return out.getvalue()


def row_of(schema_text, data):
    return avro.io.DatumReader(avro.schema.parse(schema_text)).read(
        avro.io.BinaryDecoder(io.BytesIO(data))
    )


def container(schema, *blocks, codec="null"):
    out = io.BytesIO()
    writer = avro.datafile.DataFileWriter(
        out, avro.io.DatumWriter(), avro.schema.parse(json.dumps(schema)), codec
    )
    for block in blocks:
        for row in block:
            writer.append(row)
        writer.sync()
    writer.flush()
    return out.getvalue()


def rows_in_container(data):
    return list(avro.datafile.DataFileReader(io.BytesIO(data), avro.io.DatumReader()))


def delimited(*messages):
    out = bytearray()
    for message in messages:
        size = len(message)
        while size >= 128:
            out.append(size % 128 + 128)
            size //= 128
        out += bytes([size]) + message
    return bytes(out)


def messages_in(data):
    messages, at = [], 0
    while at < len(data):
        end = next(i for i in range(at, len(data)) if data[i] < 128) + 1
        size = sum(byte % 128 << 7 * i for i, byte in enumerate(data[at:end]))
        messages.append(data[end : end + size])
        at = end + size
    return messages


def wire(schema_id, body):
    return struct.pack(">bI", 0, schema_id) + body


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(holds):
    deadline = time.monotonic() + TIMEOUT
    while not (answer := holds()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return answer


def connect(port):
    def attempt():
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), TIMEOUT)

    return wait_until(attempt)


def post(port, body):
    connect(port).close()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(f"http://127.0.0.1:{port}/", body, TIMEOUT).close()


def table(name, **keys):
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(held)}\n" for key, held in keys.items())


class Case(unittest.TestCase):
    """Each test has a folder of its own, in which the program runs."""

    formats = ("avro", "protobuf")

    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        for name in self.formats:
            probe = table("sources.in", type="file", path="-", format=name, schema_file="none")
            if "built without it" in self.run_topology(probe, command="check").stderr:
                self.skipTest(f"the program was built without {name}")

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return name

    def read(self, name):
        path = self.folder / name
        return path.read_bytes() if path.exists() else b""

    def lines(self, name="out.jsonl"):
        return [json.loads(line) for line in self.read(name).split(b"\n")[:-1]]

    def await_lines(self, count):
        wait_until(lambda: len(self.lines()) >= count)
        return self.lines()

    def cep(self, *words, **more):
        return subprocess.run(
            [CEP, *words],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
            check=False,
            **more,
        )

    def run_topology(self, text, *flags, command="run"):
        return self.cep(command, self.write("t.toml", text), *flags, stdin=subprocess.DEVNULL)

    def copy(self, *flags, **source):
        """Reads a file, and gives its rows as JSON has them, and how the run ended."""
        (self.folder / "out.jsonl").unlink(missing_ok=True)
        end = self.run_topology(
            table("sources.in", type="file", time="none", **source) + self.to_json(), *flags
        )
        return self.lines(), end

    def export(self, columns, rows, **sink):
        self.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        source = table("sources.in", type="file", path="in.jsonl", time="none", columns=columns)
        return self.run_topology(
            source + table("sinks.out", **{"type": "file", "input": "in", **sink})
        )

    def to_json(self):
        return table("sinks.out", type="file", input="in", path="out.jsonl")

    def spawn(self, *words):
        with open(self.folder / "errors", "ab") as errors:
            program = subprocess.Popen(
                words, cwd=self.folder, stdin=subprocess.DEVNULL, stderr=errors
            )
        self.addCleanup(program.wait)
        self.addCleanup(program.kill)
        return program

    def start(self, text, *flags):
        self.write("errors", "")
        return self.spawn(CEP, "run", self.write("t.toml", text), *flags)

    def await_error(self, text):
        wait_until(lambda: text.encode() in self.read("errors"))

    def await_reload(self):
        wait_until(
            lambda: any(line.startswith(b"reloaded") for line in self.read("errors").splitlines())
        )

    def stop(self, program):
        program.send_signal(signal.SIGTERM)
        return program.wait(TIMEOUT)

    def assert_ends(self, end, status, *parts):
        self.assertEqual(end.returncode, status, end.stderr)
        for part in parts:
            self.assertIn(part, end.stderr)

    def need(self, program):
        found = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
        if not found:
            self.skipTest(f"{program} is not installed")
        return found

    def message_class(self, path, name, root="."):
        """Compiles a .proto file with protoc."""
        words = [self.need("protoc"), f"-I{root}", "--include_imports", "-oset.desc", path]
        subprocess.run(words, cwd=self.folder, check=True, capture_output=True)
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(self.read("set.desc")).file:
            pool.Add(file)
        factory = message_factory.MessageFactory(pool)
        made = factory.GetPrototype(pool.FindMessageTypeByName(name))
        # Its classes must not outlive it.
        self.addCleanup(lambda: factory)
        return made

    def kafka(self):
        """Gives the address of librdkafka's mock broker, on loopback and with the topic `t`."""
        self.need("kcat")
        library = ctypes.CDLL("librdkafka.so.1")
        for name in ("rd_kafka_conf_new", "rd_kafka_new", "rd_kafka_mock_cluster_new"):
            getattr(library, name).restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        config = ctypes.c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(config, b"log_level", b"0", None, ctypes.c_size_t(0))
        owner = ctypes.c_void_p(library.rd_kafka_new(0, config, None, ctypes.c_size_t(0)))
        cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(owner, 1))
        self.addCleanup(library.rd_kafka_destroy, owner)
        self.addCleanup(library.rd_kafka_mock_cluster_destroy, cluster)
        library.rd_kafka_mock_topic_create(cluster, b"t", 1, 1)
        return library.rd_kafka_mock_cluster_bootstraps(cluster).decode()
