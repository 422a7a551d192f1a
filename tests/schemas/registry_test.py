"""Confluent's wire format, against a stand-in for the registry."""

import base64
import json
import os
import signal
import struct
import subprocess
from unittest import mock

from stand_in_registry import Registry
from support import (
    TIMEOUT,
    Case,
    connect,
    datum,
    delimited,
    free_port,
    messages_in,
    post,
    record,
    row_of,
    table,
    wait_until,
    wire,
)

ONE = record("R", id="int", label="string")
TWO = record(
    "R",
    size=("double", {"default": 1.5}),
    id="long",
    title=("string", {"aliases": ["label"], "default": ""}),
)


def one(number):
    return wire(1, datum(ONE, {"id": number, "label": "a"}))


class RegistryCase(Case):
    def setUp(self):
        super().setUp()
        self.registry = Registry(self)
        self.avro = {"format": "avro", "schema_registry": self.registry.url}
        self.protobuf = {**self.avro, "format": "protobuf"}
        self.port = free_port()

    def listener(self, **more):
        return (
            table("sources.in", type="http", listen=self.port, **self.avro, **more) + self.to_json()
        )


class Reading(RegistryCase):
    def test_old_messages_are_read_by_the_latest_version(self):
        self.registry.add("s", ONE)
        self.registry.add("s", TWO)
        self.write(
            "a", delimited(one(1), wire(2, datum(TWO, {"size": 2, "id": 2**40, "title": "b"})))
        )
        rows, end = self.copy(path="a", schema_subject="s", **self.avro)
        self.assertEqual(
            rows,
            [{"size": 1.5, "id": 1, "title": "a"}, {"size": 2, "id": 2**40, "title": "b"}],
            end.stderr,
        )

    def test_a_version_may_come_while_the_run_goes_on(self):
        self.registry.add("s", ONE)
        run = self.start(self.listener(schema_subject="s"))
        post(self.port, one(1))
        self.await_lines(1)
        post(
            self.port,
            wire(self.registry.add("s", TWO), datum(TWO, {"size": 2, "id": 2, "title": "b"})),
        )
        post(self.port, one(3))
        self.assertEqual(
            self.await_lines(3),
            [{"id": 1, "label": "a"}, {"id": 2, "label": "b"}, {"id": 3, "label": "a"}],
        )
        self.await_error("the field 'size', which is no column")
        self.assertEqual(self.stop(run), 0)

    def test_a_reload_can_add_the_new_column(self):
        self.registry.add("s", TWO)
        message = wire(1, datum(TWO, {"size": 2, "id": 2, "title": "b"}))
        run = self.start(self.listener(columns=["id BIGINT"]))
        post(self.port, message)
        self.await_lines(1)
        self.write("t.toml", self.listener(columns=["id BIGINT", "size DOUBLE"]))
        run.send_signal(signal.SIGHUP)
        self.await_reload()
        post(self.port, message)
        self.assertEqual(self.await_lines(2), [{"id": 2}, {"id": 2, "size": 2}])

    def test_a_message_that_does_not_decode_is_rejected(self):
        self.registry.add("s", ONE)
        self.registry.add("p", 'syntax = "proto3"; message M { int32 id = 1; }')
        self.write(
            "a",
            delimited(
                one(1), wire(99, b"x"), b'{"id": 1}', one(2)[:-1], wire(2, b"\0"), b"", one(3)
            ),
        )
        rows, end = self.copy(path="a", **self.avro)
        self.assertEqual([row["id"] for row in rows], [1, 3])
        self.assert_ends(
            end,
            0,
            "no schema 99",
            "does not begin with a zero",
            "end within the record",
            "is PROTOBUF, and not Avro",
            "6 rows read, 0 late, 4 rejected",
            "1 line that held no row",
        )

    def test_an_avro_schema_may_refer_to_another_subject(self):
        place = record("geo.Place", city="string")
        self.registry.add("geo/place", place)
        references = [{"name": "geo.Place", "subject": "geo/place", "version": 1}]
        self.registry.add("s", record("R", place="geo.Place"), references=references)
        self.write(
            "a", delimited(wire(2, datum(record("R", place=place), {"place": {"city": "Oslo"}})))
        )
        self.assertEqual(self.copy(path="a", **self.avro)[0], [{"place.city": "Oslo"}])

    def test_protobuf_follows_indexes_imports_and_renamed_fields(self):
        common = 'syntax = "proto3"; message Place { string city = 1; }'
        text = """syntax = "proto3"; import "common.proto"; %s
                  message A { int32 n = 1; } message B { message C { %s } }"""
        fields = "int32 id = 1; Place place = 2;"
        self.write("common.proto", common)
        made = self.message_class(self.write("m.proto", text % ("", fields)), "B.C")
        self.registry.add("common", common)
        references = [{"name": "common.proto", "subject": "common", "version": 1}]
        old = self.registry.add("s", text % ("", fields), references=references)
        renamed = """int64 key = 1 [(confluent.field_meta) = {doc: "x"}]; Place place = 2;
                     confluent.type.Decimal cost = 3;"""
        built_in = 'import "confluent/meta.proto"; import "confluent/type/decimal.proto";'
        new = self.registry.add("s", text % (built_in, renamed), references=references)
        body = made(id=7, place={"city": "Oslo"}).SerializeToString()
        self.write(
            "a",
            delimited(
                wire(old, b"\4\2\0" + body),
                wire(old, b"\0"),
                wire(old, b"\2\x08"),
                wire(new, b"\4\2\0" + body + b"\x1a\2\x18\2"),
            ),
        )
        rows, end = self.copy(path="a", schema_subject="s", message_type="B.C", **self.protobuf)
        self.assertEqual(
            rows,
            [{"key": 7, "place.city": "Oslo", "cost": cost} for cost in (None, "GAI=")],
            end.stderr,
        )
        self.assert_ends(end, 0, "is a 'A', not the 'message_type'", "no message at the place")

    def test_parsers_on_another_host_give_the_same_rows(self):
        self.registry.add("s", ONE)
        self.write("a", delimited(*(one(i) for i in range(500))))
        self.write("r.avsc", json.dumps(TWO))
        source = table(
            "sources.in", type="file", path="a", parsers=2, schema_file="r.avsc", **self.avro
        )
        hosts = table("nodes.far", address="127.0.0.1:1") + table(
            "threads.far", node="far", actors=["in.parse.1"]
        )
        end = self.run_topology(
            source + self.to_json() + hosts, "--local-nodes", "--set", "engine.batch_rows=5"
        )
        self.assertEqual(
            self.lines(), [{"size": 1.5, "id": i, "title": "a"} for i in range(500)], end.stderr
        )

    def test_credentials_are_sent_and_mistakes_are_named(self):
        self.registry.add("s", ONE)
        self.write("a", delimited(one(1)))
        self.assert_ends(
            self.copy(path="a", schema_subject="t", **self.avro)[1], 2, "no subject 't'"
        )
        self.assert_ends(
            self.copy(path="a", format="avro", schema_registry=self.registry.url + "/x")[1],
            2,
            "status 404",
        )
        self.registry.authorization = "Basic " + base64.b64encode(b"me:secret").decode()
        self.assert_ends(self.copy(path="a", **self.avro)[1], 2, "status 401")
        with mock.patch.dict(os.environ, REGISTRY_PASSWORD="secret"):
            rows, end = self.copy(
                path="a",
                schema_registry_user="me",
                schema_registry_password_env="REGISTRY_PASSWORD",
                **self.avro,
            )
        self.assertEqual(rows, [{"id": 1, "label": "a"}], end.stderr)


class Outage(RegistryCase):
    def test_the_registry_is_waited_for_at_the_start_and_in_the_run(self):
        self.registry.add("s", ONE)
        self.registry.is_down = True
        self.assert_ends(
            self.run_topology(self.listener(schema_subject="s"), command="check"), 2, "cannot reach"
        )
        run = self.start(self.listener(schema_subject="s"))
        self.await_error("cannot reach the schema registry")
        self.registry.is_down = False
        post(self.port, one(1))
        self.await_lines(1)
        self.registry.is_down = True
        new = self.registry.add("s", TWO)
        post(self.port, wire(new, datum(TWO, {"size": 2, "id": 2, "title": "a"})))
        post(self.port, one(3))
        wait_until(lambda: self.registry.requests.count(f"/schemas/ids/{new}") >= 2)
        self.assertEqual(len(self.lines()), 1)
        self.registry.is_down = False
        self.assertEqual([row["id"] for row in self.await_lines(3)], [1, 2, 3])
        self.assertEqual(self.stop(run), 0)

    def test_messages_that_wait_survive_a_stop_and_a_kill(self):
        self.registry.add("s", ONE)
        self.registry.is_down = True
        topology = table("checkpoints", dir="state", every="10ms") + self.listener(
            columns=["id BIGINT"]
        )
        run = self.start(topology)
        post(self.port, one(1))
        self.await_error("cannot reach")
        self.assertEqual(self.stop(run), 1)
        self.await_error("while messages waited for the schema registry")
        run = self.start(topology)
        post(self.port, one(2))
        run.kill()
        run.wait()
        self.registry.is_down = False
        run = self.start(topology)
        post(self.port, one(3))
        self.await_lines(3)
        self.assertEqual(self.stop(run), 0)
        self.assertEqual(self.lines(), [{"id": 1}, {"id": 2}, {"id": 3}])


class Writing(RegistryCase):
    def test_a_protobuf_schema_is_made_from_the_columns(self):
        columns = [
            "n BIGINT",
            "at TIMESTAMP",
            "a.b DOUBLE",
            "xs ARRAY<ROW<k BOOLEAN>>",
            "m MAP<BIGINT, STRING>",
            "cost DECIMAL(5, 2)",
        ]
        row = {
            "n": 0,
            "at": "1970-01-01T00:00:01.5Z",
            "a": {"b": 2.5},
            "xs": [{"k": True}],
            "m": {"3": "x"},
            "cost": 1.5,
        }
        self.assert_ends(
            self.export(columns, [row, {}], path="b", schema_subject="s", **self.protobuf), 0
        )
        made = self.message_class(self.write("m.proto", self.registry.schemas[0]["schema"]), "Row")
        full = made(
            n=0,
            at={"seconds": 1, "nanos": 500_000_000},
            a={"b": 2.5},
            xs=[{"k": True}],
            m={3: "x"},
            cost="1.50",
        )
        self.assertEqual(
            messages_in(self.read("b")), [wire(1, b"\0" + full.SerializeToString()), wire(1, b"\0")]
        )

    def test_a_file_is_registered_with_its_imports(self):
        self.write("c.proto", 'syntax = "proto3"; message Place { string city = 1; }')
        self.write(
            "m.proto",
            'syntax = "proto3"; import "c.proto"; message A {} message B { Place place = 1; }',
        )
        end = self.export(
            ["place.city STRING"],
            [{"place": {"city": "a"}}],
            path="b",
            schema_subject="s",
            schema_file="m.proto",
            message_type="B",
            **self.protobuf,
        )
        self.assert_ends(end, 0)
        self.assertEqual(
            self.registry.schemas[1]["references"],
            [{"name": "c.proto", "subject": "c.proto", "version": 1}],
        )
        self.assertEqual(messages_in(self.read("b")), [wire(2, b"\2\2" + b"\x0a\3\x0a\1a")])

    def test_a_check_or_a_benchmark_registers_nothing_and_a_reload_registers_a_new_version(self):
        def topology(columns):
            return (
                table(
                    "sources.in",
                    type="http",
                    listen=self.port,
                    format="jsonl",
                    columns=["id BIGINT"],
                )
                + table("queries.q", sql=f'SELECT {columns} FROM "in"')
                + table(
                    "sinks.out", type="file", input="q", path="b", schema_subject="s", **self.avro
                )
            )

        self.assert_ends(self.run_topology(topology("id"), command="check"), 0)
        flags = "--runs", "1", "--from", "in=" + self.write("in.jsonl", '{"id": 1}\n')
        self.assert_ends(self.run_topology(topology("id"), *flags, command="bench"), 0)
        self.assertEqual(self.registry.requests, [])
        run = self.start(topology("id"))
        post(self.port, b'{"id": 1}')
        wait_until(lambda: self.read("b"))
        self.registry.frozen.add("s")
        self.write("t.toml", topology("id, id + 1 AS more"))
        run.send_signal(signal.SIGHUP)
        self.await_error("incompatible")
        self.registry.frozen.clear()
        run.send_signal(signal.SIGHUP)
        self.await_reload()
        post(self.port, b'{"id": 2}')
        self.assertEqual(self.stop(run), 0)
        rows = [
            row_of(self.registry.schemas[each[4] - 1]["schema"], each[5:])
            for each in messages_in(self.read("b"))
        ]
        self.assertEqual(rows, [{"id": 1}, {"id": 2, "more": 3}])


class Brokers(RegistryCase):
    def test_kafka_names_the_subject_after_its_topic(self):
        address = self.kafka()
        kafka = {"type": "kafka", "brokers": address, "topic": "t", **self.avro}
        self.assert_ends(self.export(["id BIGINT"], [{"id": 1}], key=["id"], **kafka), 0)
        self.assertEqual(self.registry.subjects, {"t-value": [1]})
        kcat = ["kcat", "-b", address, "-t", "t"]
        sent = subprocess.run(
            [*kcat, "-C", "-e", "-q", "-f", "%R%s"],
            capture_output=True,
            check=True,
            timeout=TIMEOUT,
        ).stdout
        self.assertEqual(sent[:9], struct.pack(">I", len(sent) - 4) + wire(1, b""))
        self.assertEqual(row_of(self.registry.schemas[0]["schema"], sent[9:]), {"id": 1})

        self.write(
            "message", wire(self.registry.add("t-value", ONE), datum(ONE, {"id": 2, "label": "a"}))
        )
        subprocess.run([*kcat, "-P", "message"], cwd=self.folder, check=True, timeout=TIMEOUT)
        self.start(
            table("sources.in", start="earliest", metadata=["offset"], **kafka) + self.to_json()
        )
        self.assertEqual(
            self.await_lines(2),
            [{"id": 1, "label": None, "offset": 0}, {"id": 2, "label": "a", "offset": 1}],
        )

    def test_mqtt_carries_bare_messages(self):
        self.spawn(self.need("mosquitto"), "-p", str(self.port))
        connect(self.port).close()
        self.write("message", datum(ONE, {"id": 1, "label": "a"}))
        publish = [
            self.need("mosquitto_pub"),
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-t",
            "t",
            "-r",
            "-q",
            "1",
            "-f",
            "message",
        ]
        subprocess.run(publish, cwd=self.folder, check=True, timeout=TIMEOUT)
        mqtt = {
            "type": "mqtt",
            "broker": f"127.0.0.1:{self.port}",
            "topic": "t",
            "format": "avro",
            "schema_file": self.write("r.avsc", json.dumps(ONE)),
        }
        self.spawn(
            os.environ["CEP"],
            "run",
            self.write("reader.toml", table("sources.in", **mqtt) + self.to_json()),
        )
        self.await_lines(1)
        self.assert_ends(
            self.export(["id BIGINT", "label STRING"], [{"id": 2, "label": "b"}], **mqtt), 0
        )
        self.assertEqual(self.await_lines(2), [{"id": 1, "label": "a"}, {"id": 2, "label": "b"}])
