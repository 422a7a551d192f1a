"""Avro, both ways against python3-avro."""

import datetime
import decimal
import gzip
import json
import random
import signal

import avro.codecs
from support import (
    Case,
    connect,
    container,
    datum,
    delimited,
    free_port,
    logical,
    post,
    record,
    rows_in_container,
    table,
    wait_until,
)

UTC = datetime.timezone.utc
PLAIN = record("Plain", id="long", label="string")
EVERYTHING = record(
    "Everything",
    yes="boolean",
    small="int",
    large="long",
    single="float",
    real="double",
    text="string",
    data="bytes",
    pair={"type": "fixed", "name": "Pair", "size": 2},
    side={"type": "enum", "name": "Side", "symbols": ["BUY", "SELL"]},
    again="Side",
    maybe=["null", "long"],
    either=["null", "string", "long"],
    at=logical("long", "timestamp-micros"),
    millis=logical("long", "timestamp-millis"),
    day=logical("int", "date"),
    clock=logical("int", "time-millis"),
    price=logical("bytes", "decimal", precision=10, scale=2),
    wide={**logical("fixed", "decimal", precision=30, scale=4), "name": "Wide", "size": 16},
    place=["null", record("Place", city="string", zip=["int", "null"])],
    lines={"type": "array", "items": record("Line", sku="string", n=["null", "int"])},
    tags={"type": "map", "values": "double"},
    chain=["null", record("Link", n="int", next=["null", "Link"])],
)
FIRST = {
    "yes": True,
    "small": -(2**31),
    "large": 2**63 - 1,
    "single": 1.5,
    "real": -0.1,
    "text": "Zoë \0 ✓",
    "data": b"\0\xff",
    "pair": b"ab",
    "side": "SELL",
    "again": "BUY",
    "maybe": 7,
    "either": "12",
    "at": datetime.datetime(2024, 3, 4, 9, 5, 7, 250001, UTC),
    "millis": datetime.datetime(1969, 12, 31, 23, 59, 59, 999000, UTC),
    "day": datetime.date(2024, 2, 29),
    "clock": datetime.time(1, 0, 1, 500000),
    "price": decimal.Decimal("-1.28"),
    "wide": decimal.Decimal("12345678901234567890123.4567"),
    "place": {"city": "Oslo", "zip": 150},
    "lines": [{"sku": "tea", "n": 2}, {"sku": "bag", "n": None}],
    "tags": {"a": 0.5},
    "chain": {"n": 1, "next": {"n": 2, "next": {"n": 3, "next": None}}},
}
SECOND = {
    **FIRST,
    "maybe": None,
    "either": 12,
    "place": None,
    "lines": [],
    "tags": {},
    "chain": None,
    "price": decimal.Decimal("1.28"),
}


def plain(first, last):
    return [{"id": i, "label": f"row {i}"} for i in range(first, last)]


class AvroCase(Case):
    formats = ("avro",)


class Reading(AvroCase):
    def test_every_type_becomes_a_column(self):
        _, end = self.copy(path=self.write("a.avro", container(EVERYTHING, [FIRST, SECOND])))
        self.assert_ends(end, 0)
        rows = [json.loads(line, parse_float=str) for line in self.read("out.jsonl").splitlines()]
        first = {
            "yes": True,
            "small": -(2**31),
            "large": 2**63 - 1,
            "single": "1.5",
            "real": "-0.1",
            "text": "Zoë \0 ✓",
            "data": "AP8=",
            "pair": "YWI=",
            "side": "SELL",
            "again": "BUY",
            "maybe": 7,
            "either": "12",
            "at": "2024-03-04T09:05:07.250001Z",
            "millis": "1969-12-31T23:59:59.999Z",
            "day": "2024-02-29T00:00:00Z",
            "clock": "3601.5s",
            "price": "-1.28",
            "wide": "12345678901234567890123.4567",
            "place.city": "Oslo",
            "place.zip": 150,
            "lines": FIRST["lines"],
            "tags": {"a": "0.5"},
            "chain.n": 1,
            "chain.next": FIRST["chain"]["next"],
        }
        nulls = dict.fromkeys(["maybe", "place.city", "place.zip", "chain.n", "chain.next"])
        self.assertEqual(
            rows,
            [first, {**first, **nulls, "either": 12, "lines": [], "tags": {}, "price": "1.28"}],
        )

    def test_fields_that_are_not_read_are_stepped_over(self):
        self.write("a.avro", container(EVERYTHING, [FIRST, SECOND]))
        end = self.cep(
            "query", "SELECT place.zip AS zip, chain.n AS n FROM 'a.avro'", "--format", "csv"
        )
        self.assertEqual(end.stdout, "zip,n\n150,1\n,\n", end.stderr)

    def test_every_codec_on_any_number_of_parsers(self):
        for codec in {"null", "deflate", "snappy", "zstandard"} & set(avro.codecs.KNOWN_CODECS):
            self.write(
                "a.avro",
                container(PLAIN, *(plain(i, i + 500) for i in range(0, 3000, 500)), codec=codec),
            )
            for flags in ([], ["--set", "engine.batch_rows=7", "--set", "sources.in.parsers=3"]):
                rows, end = self.copy(*flags, path="a.avro", metadata=["line"])
                self.assertEqual(
                    rows, [{**row, "line": row["id"] + 1} for row in plain(0, 3000)], end.stderr
                )

    def test_a_file_with_no_rows_has_its_columns(self):
        self.write("a.avro", container(PLAIN))
        end = self.cep("query", "SELECT * FROM 'a.avro'", "--format", "csv")
        self.assertEqual((end.returncode, end.stdout), (0, "id,label\n"), end.stderr)

    def test_a_compressed_file_and_a_schema_that_is_no_record(self):
        self.write("a.avro.gz", gzip.compress(container("string", ["a", "b"])))
        self.assertEqual(self.copy(path="a.avro.gz")[0], [{"value": "a"}, {"value": "b"}])

    def test_files_of_several_versions_are_one_source(self):
        self.write("d/1.avro", container(PLAIN, plain(0, 1)))
        self.write(
            "d/2.avro",
            container(record("Plain", more="int", id="double"), [{"more": 5, "id": 1.5}]),
        )
        expected = [
            {"id": 0, "label": "row 0", "more": None},
            {"id": 1.5, "label": None, "more": 5},
        ]
        self.assertEqual(self.copy(path="d")[0], expected)

    def test_a_schema_file_gives_defaults_and_aliases(self):
        inner = record("In", a="int")
        self.write(
            "a.avro",
            container(
                record("R", id="int", old="string", part=["null", inner]),
                [{"id": 1, "old": "x", "part": {"a": 1}}, {"id": 2, "old": "y", "part": None}],
            ),
        )
        reader = record(
            "R",
            id="double",
            new=("string", {"aliases": ["old"]}),
            cost=(logical("bytes", "decimal", precision=5, scale=2), {"default": "\0\u00ff"}),
            part=["null", record("In", b=("string", {"default": "z"}))],
        )
        rows, end = self.copy(path="a.avro", schema_file=self.write("r.avsc", json.dumps(reader)))
        self.assertEqual(
            rows,
            [
                {"id": 1, "new": "x", "cost": 2.55, "part.b": "z"},
                {"id": 2, "new": "y", "cost": 2.55, "part.b": None},
            ],
            end.stderr,
        )

    def test_a_time_out_of_range_rejects_only_its_row(self):
        days = [datetime.date(1970, 1, 2), datetime.date(9999, 12, 31), datetime.date(1970, 1, 3)]
        self.write(
            "a.avro",
            container(record("R", day=logical("int", "date")), [{"day": day} for day in days]),
        )
        rows, end = self.copy(path="a.avro")
        self.assertEqual([row["day"][:10] for row in rows], ["1970-01-02", "1970-01-03"])
        self.assert_ends(end, 0, "a.avro:2: rejected: column 'day'", "declaring it as BIGINT")
        self.assertEqual(
            [row["day"] for row in self.copy(path="a.avro", types=["day BIGINT"])[0]],
            [1, 2932896, 2],
        )

    def test_a_local_time_is_in_the_sources_zone(self):
        self.write("r.avsc", json.dumps(record("R", at=logical("long", "local-timestamp-millis"))))
        self.write("a.avro", delimited(datum("long", 7_200_000)))
        rows, _ = self.copy(path="a.avro", schema_file="r.avsc", time_zone="+01:00")
        self.assertEqual(rows, [{"at": "1970-01-01T01:00:00Z"}])


class Damage(AvroCase):
    def test_a_file_that_is_cut_keeps_the_rows_before(self):
        whole = container(PLAIN, plain(0, 10), plain(10, 20))
        for cut, kept in ((1, 20), (17, 19), (16 + 8 * 4, 16), (16 + 80 + 2, 10)):
            rows, end = self.copy(path=self.write("a.avro", whole[:-cut]))
            self.assertEqual(rows, plain(0, kept))
            self.assert_ends(end, 1, "cannot read all of", "cut off")
        self.assertIn(
            "20 rows read, 0 late, 4 rejected",
            self.copy(path=self.write("a.avro", whole[:-48]))[1].stderr,
        )

    def test_a_compressed_block_that_is_cut_keeps_its_start(self):
        rows, end = self.copy(
            path=self.write("a.avro", container(PLAIN, plain(0, 2000), codec="deflate")[:-500])
        )
        self.assertGreater(len(rows), 1000)
        self.assertEqual(rows, plain(0, len(rows)))
        self.assert_ends(end, 1, "cut off")

    def test_a_damaged_block_costs_only_its_own_rows(self):
        data = container(PLAIN, plain(0, 10), plain(10, 20), plain(20, 30)).replace(
            b"\x0crow 15", b"\x01row 15"
        )
        rows, end = self.copy(path=self.write("a.avro", data))
        self.assertEqual(rows, plain(0, 15) + plain(20, 30))
        self.assert_ends(end, 1, "a block is damaged", "30 rows read, 0 late, 5 rejected")

    def test_faults_of_the_whole_file_are_named(self):
        whole = container(PLAIN, plain(0, 10), plain(10, 20))
        for data, kept, status, cause in (
            (whole[:-1] + bytes([whole[-1] ^ 1]), 10, 1, "marker"),
            (whole + whole, 20, 1, "a second Avro file"),
            (whole[:40], 0, 1, "cut off"),
            (whole.replace(b'"long"', b'"lung"'), 0, 1, "schema is not valid"),
            (container(PLAIN, plain(0, 1), codec="bzip2"), 0, 1, "codec 'bzip2'"),
            (b"id,label\n1,a\n", 0, 2, "does not begin with the header"),
            (b"", 0, 1, "is empty"),
        ):
            rows, end = self.copy(path=self.write("a.avro", data))
            self.assertEqual(rows, plain(0, kept))
            self.assert_ends(end, status, cause)

    def test_messages_that_claim_too_much_are_rejected(self):
        schema = record("R", nulls={"type": "array", "items": "null"}, next=["null", "R"])
        self.write(
            "a.avro",
            delimited(
                b"\xfe\xff\xff\xff\xff\x0f", b"\0\x02" * 100_000, b"\0\x08", b"\0\0\0", b"\0\0"
            ),
        )
        rows, end = self.copy(path="a.avro", schema_file=self.write("r.avsc", json.dumps(schema)))
        self.assertEqual(rows, [{"nulls": [], "next": None}])
        self.assert_ends(
            end, 0, "5 rows read, 0 late, 4 rejected", "100 deep", "no such choice", "goes on after"
        )

    def test_no_change_of_bytes_crashes_it(self):
        chance = random.Random(1)
        whole = datum(EVERYTHING, FIRST)
        changed = [
            bytes(chance.randrange(256) if chance.random() < 0.02 else byte for byte in whole)
            for _ in range(3000)
        ]
        self.write("a.avro", delimited(*changed))
        _, end = self.copy(path="a.avro", schema_file=self.write("r.avsc", json.dumps(EVERYTHING)))
        self.assert_ends(end, 0, "3000 rows read")


class Writing(AvroCase):
    def test_every_type_is_written_as_it_was_read(self):
        self.write("r.avsc", json.dumps(EVERYTHING))
        source = table(
            "sources.in",
            type="file",
            path=self.write("a.avro", container(EVERYTHING, [FIRST, SECOND] * 2)),
        )
        for codec in {"null", "deflate", "snappy", "zstandard"} & set(avro.codecs.KNOWN_CODECS):
            sink = table(
                "sinks.out",
                type="file",
                input="in",
                path="b.avro",
                schema_file="r.avsc",
                avro_codec=codec,
            )
            self.assert_ends(self.run_topology(source + sink), 0)
            self.assertEqual(rows_in_container(self.read("b.avro")), [FIRST, SECOND] * 2)

    def test_the_schema_is_made_from_the_columns(self):
        columns = [
            "n BIGINT",
            "at TIMESTAMP",
            "cost DECIMAL(30, 2)",
            "a.b DOUBLE",
            "xs ARRAY<ROW<k BOOLEAN>>",
            "m MAP<BIGINT, STRING>",
            "took INTERVAL",
        ]
        row = {
            "n": 1,
            "at": "2024-03-04T09:05:07.123456789Z",
            "cost": 1.5,
            "a": {"b": 2.5},
            "xs": [{"k": True}, None],
            "m": {"3": "x"},
            "took": "90s",
        }
        self.assert_ends(self.export(columns, [row, {}], path="b.avro"), 0)
        at = datetime.datetime(2024, 3, 4, 9, 5, 7, 123456, UTC)
        self.assertEqual(
            rows_in_container(self.read("b.avro")),
            [{**row, "at": at, "cost": decimal.Decimal("1.50")}, dict.fromkeys(row)],
        )

    def test_the_bytes_do_not_depend_on_batches(self):
        self.export(["id BIGINT", "label STRING"], plain(0, 12_000), path="b.avro")
        first = self.read("b.avro")
        self.assert_ends(self.cep("run", "t.toml", "--set", "engine.batch_rows=33"), 0)
        self.assertEqual(self.read("b.avro"), first)
        self.assertEqual(rows_in_container(first), plain(0, 12_000))

    def test_each_file_of_a_series_is_a_container(self):
        self.assert_ends(
            self.export(
                ["id BIGINT", "label STRING"], plain(0, 50), path="s/b.avro", roll_bytes=600
            ),
            0,
        )
        files = sorted((self.folder / "s").iterdir())
        self.assertGreater(len(files), 1)
        self.assertEqual(
            [row for file in files for row in rows_in_container(file.read_bytes())], plain(0, 50)
        )

    def test_rows_that_do_not_suit_the_schema_are_refused(self):
        self.write(
            "r.avsc", json.dumps(record("R", id="int", note=("string", {"default": "none"})))
        )
        for columns, row, status, cause in (
            (["id BIGINT", "notes STRING"], {}, 2, "did you mean 'note'"),
            (["note STRING"], {}, 2, "requires the field 'id'"),
            (["id DOUBLE"], {}, 2, "'id' is DOUBLE"),
            (["id BIGINT"], {"id": 2**31}, 1, "field 'id': 2147483648 is too large"),
            (["id BIGINT"], {"id": None}, 1, "field 'id': it cannot be NULL"),
        ):
            self.assert_ends(
                self.export(columns, [{"id": 1}, row], path="b.avro", schema_file="r.avsc"),
                status,
                cause,
            )
        self.assert_ends(
            self.export(["id BIGINT"], [{"id": 1}], path="b.avro", schema_file="r.avsc"), 0
        )
        self.assertEqual(rows_in_container(self.read("b.avro")), [{"id": 1, "note": "none"}])
        self.assert_ends(
            self.export(["unit price DOUBLE"], [{}], path="b.avro"), 2, "'unit price'", "with AS"
        )


class Live(AvroCase):
    def test_each_body_and_connection_may_be_a_container_of_its_own(self):
        newer = container(record("Plain", label="string", id="int"), plain(2, 4), codec="deflate")
        for kind in ("http", "tcp"):
            port = free_port()
            self.write("out.jsonl", "")
            run = self.start(
                table("sources.in", type=kind, listen=port, format="avro") + self.to_json()
            )
            for count, data in ((2, container(PLAIN, plain(0, 1), plain(1, 2))), (4, newer)):
                if kind == "http":
                    post(port, data)
                else:
                    with connect(port) as sender:
                        sender.sendall(data)
                self.assertEqual(self.await_lines(count), plain(0, count))
            self.assertEqual(self.stop(run), 0)

    def test_a_followed_container_is_copied_exactly_once_through_kills(self):
        data = container(PLAIN, *(plain(i, i + 100) for i in range(0, 9000, 100)), codec="deflate")
        topology = (
            table("checkpoints", dir="state", every="10ms")
            + table("sources.in", type="follow", path="a.avro")
            + self.to_json()
            + table("sinks.copy", type="file", input="in", path="b.avro")
        )
        for part in (1, 2):
            self.write("a.avro", data[: len(data) * part // 3])
            seen = set(self.folder.glob("state/checkpoint-*"))
            run = self.start(topology)
            self.await_lines(2500 * part)
            wait_until(lambda seen=seen: set(self.folder.glob("state/checkpoint-*")) - seen)
            run.kill()
            run.wait()
        self.write("a.avro", data)
        run = self.start(topology)
        self.assertEqual(self.await_lines(9000), plain(0, 9000))
        self.assertEqual(self.stop(run), 0)
        self.assertEqual(rows_in_container(self.read("b.avro")), plain(0, 9000))

    def test_a_container_cannot_change_its_columns(self):
        def topology(columns):
            return (
                table("checkpoints", dir="state")
                + table("sources.in", type="follow", path="a.avro")
                + self.to_json()
                + table("queries.q", sql=f'SELECT {columns} FROM "in"')
                + table("sinks.copy", type="file", input="q", path="b.avro")
            )

        self.write("a.avro", container(PLAIN, plain(0, 3)))
        run = self.start(topology("id, label"))
        self.await_lines(3)
        self.write("t.toml", topology("id"))
        run.send_signal(signal.SIGHUP)
        self.await_error("not reloaded")
        self.await_error("no second header")
        self.assertEqual(self.stop(run), 0)
        self.assert_ends(self.run_topology(topology("id")), 2, "no second header")
        self.assertEqual(rows_in_container(self.read("b.avro")), plain(0, 3))
