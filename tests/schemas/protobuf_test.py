"""Protobuf, both ways against python3-protobuf."""

import json
import random

from google.protobuf import json_format
from support import Case, delimited, free_port, messages_in, post, table

COMMON = (
    'syntax = "proto3"; package shop; message Place { string city = 1; optional int32 zip = 2; }'
)
ORDER = """
syntax = "proto3";
package shop;
import "shop/common.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
message Link { int32 n = 1; Link next = 2; }
message Order {
  enum Side { BUY = 0; SELL = 1; }
  bool yes = 1; sint32 small = 2; sfixed64 large = 3; uint64 huge = 4;
  float single = 5; double real = 6;
  string text = 7; bytes data = 8; Side side = 9; optional int64 maybe = 10;
  google.protobuf.Timestamp at = 11; google.protobuf.Duration took = 12;
  google.protobuf.StringValue note = 13; google.protobuf.Struct extra = 14;
  Place place = 15; repeated Place stops = 16;
  repeated uint32 counts = 17; map<string, int32> tags = 18;
  oneof payment { string card = 19; int32 cash = 20; }
  Link chain = 21;
}
"""
FULL = {
    "yes": True,
    "small": -5,
    "large": -(2**63),
    "huge": 2**64 - 1,
    "single": 1.5,
    "real": 0.1,
    "text": "Zoë",
    "data": "AP8=",
    "side": "SELL",
    "maybe": 0,
    "at": "1969-12-31T23:59:59.000000001Z",
    "took": "-1.5s",
    "note": "",
    "extra": {"a": [1.5, None, "x", True], "b": {}},
    "place": {"city": "Oslo"},
    "stops": [{"city": "", "zip": 1}],
    "counts": [1, 2**32 - 1],
    "tags": {"b": 2, "a": 0, "c": 3},
    "cash": 0,
    "chain": {"n": 1, "next": {"n": 2, "next": {"n": 3}}},
}
PLAIN = 'syntax = "proto3"; message Plain { int32 id = 1; string label = 2; }'


class Protobuf(Case):
    formats = ("protobuf",)

    def orders(self):
        self.write("protos/shop/common.proto", COMMON)
        order = self.message_class(
            self.write("protos/shop/order.proto", ORDER), "shop.Order", "protos"
        )
        messages = [json_format.ParseDict(FULL, order()), order()]
        self.write("a.pb", delimited(*(each.SerializeToString() for each in messages)))
        return order, messages

    def test_every_type_becomes_a_column(self):
        self.orders()
        rows, end = self.copy(path="a.pb", schema_file="protos/shop/order.proto")
        full = {key: held for key, held in FULL.items() if key not in ("place", "chain")}
        full |= {
            "place.city": "Oslo",
            "place.zip": None,
            "card": None,
            "chain.n": 1,
            "chain.next": {"n": 2, "next": {"n": 3, "next": None}},
        }
        zeros = dict.fromkeys(["small", "large", "huge", "single", "real"], 0)
        empty = {
            **dict.fromkeys(full),
            **zeros,
            "yes": False,
            "text": "",
            "data": "",
            "side": "BUY",
            "stops": [],
            "counts": [],
            "tags": {},
        }
        self.assertEqual(rows, [full, empty], end.stderr)
        self.assertEqual(list(rows[0]["tags"]), ["a", "b", "c"])

    def test_every_type_is_written_as_it_was_read(self):
        order, messages = self.orders()
        shared = {"type": "file", "schema_file": "protos/shop/order.proto"}
        end = self.run_topology(
            table("sources.in", path="a.pb", time="none", **shared)
            + table("sinks.out", input="in", path="b.pb", **shared)
        )
        self.assert_ends(end, 0)
        self.assertEqual(
            [order.FromString(each) for each in messages_in(self.read("b.pb"))], messages
        )

    def test_proto2_has_defaults_and_required_fields(self):
        text = """syntax = "proto2"; message M { required int32 id = 1;
                  optional int32 a = 2 [default = 9]; optional int32 b = 3; }"""
        made = self.message_class(self.write("m.proto", text), "M")
        self.write(
            "a.pb", delimited(made(id=1).SerializeToString(), made(b=1).SerializePartialToString())
        )
        rows, end = self.copy(path="a.pb", schema_file="m.proto")
        self.assertEqual(rows, [{"id": 1, "a": 9, "b": None}])
        self.assert_ends(end, 0, "a.pb:2: rejected: the message lacks the required id")

    def test_a_damaged_message_is_rejected_and_a_cut_file_fails(self):
        plain = self.message_class(self.write("m.proto", PLAIN), "Plain")
        good = plain(id=1, label="a").SerializeToString()
        self.write(
            "a.pb",
            delimited(
                good, b"\x12\x05a", b"\x12\x01\xff", b"\0\0\0\0\1\0" + good, good + b"\x18\1", good
            )[:-1],
        )
        rows, end = self.copy(path="a.pb", schema_file="m.proto")
        self.assertEqual(rows, [{"id": 1, "label": "a"}] * 2)
        self.assert_ends(
            end,
            1,
            "a.pb:2: rejected",
            "set 'schema_registry'",
            "a field 3",
            "cut off",
            "6 rows read, 0 late, 4 rejected",
        )
        self.assertNotIn("libprotobuf", end.stderr)

    def test_no_change_of_bytes_crashes_it(self):
        whole = self.orders()[1][0].SerializeToString()
        chance = random.Random(1)
        changed = [
            bytes(chance.randrange(256) if chance.random() < 0.01 else byte for byte in whole)
            for _ in range(2000)
        ]
        _, end = self.copy(
            path=self.write("a.pb", delimited(*changed)), schema_file="protos/shop/order.proto"
        )
        self.assert_ends(end, 0, "2000 rows read")

    def test_mistakes_in_the_schema_are_named(self):
        self.write("a.pb", delimited(b""))
        two = PLAIN + " message Other { int32 n = 1; }"
        for text, more, cause in (
            ('syntax = "proto3";\nmessage M { int32 id = }', {}, "line 2"),
            ('syntax = "proto3"; message M { Nothing id = 1; }', {}, '"Nothing" is not defined'),
            ('syntax = "proto3"; import "absent/file.proto";', {}, "imports 'absent/file.proto'"),
            (two, {}, "'message_type' has to name one"),
            (two, {"message_type": "Othr"}, "did you mean 'Other'"),
        ):
            self.assert_ends(
                self.copy(path="a.pb", schema_file=self.write("m.proto", text), **more)[1], 2, cause
            )
        self.assertEqual(
            self.copy(path="a.pb", schema_file="m.proto", message_type="Other")[0], [{"n": 0}]
        )
        self.assert_ends(self.copy(path="a.pb")[1], 2, "set 'schema_file' or 'schema_registry'")

    def test_a_schema_may_be_saved_by_windows(self):
        self.write("m.proto", ("// Größe\r\n" + PLAIN).encode("utf-16"))
        self.assertEqual(
            self.copy(path=self.write("a.pb", delimited(b"\x08\x07")), schema_file="m.proto")[0],
            [{"id": 7, "label": ""}],
        )

    def test_a_value_that_does_not_fit_fails_the_sink(self):
        end = self.export(
            ["id BIGINT"], [{"id": 2**31}], path="b.pb", schema_file=self.write("m.proto", PLAIN)
        )
        self.assert_ends(end, 1, "field 'id': 2147483648 is out of range for int32")

    def test_a_feed_starts_at_once_and_takes_messages_from_a_sink(self):
        plain = self.message_class(self.write("m.proto", PLAIN), "Plain")
        shared = {"format": "protobuf", "schema_file": "m.proto"}
        rows = [{"id": 1, "label": "a"}, {"id": 0, "label": ""}]
        for kind in ("tcp", "http"):
            port = free_port()
            self.write("out.jsonl", "")
            topology = table("sources.in", type=kind, listen=port, **shared) + self.to_json()
            self.assert_ends(self.run_topology(topology, command="check"), 0)
            run = self.start(topology)
            if kind == "http":
                post(port, plain(id=5).SerializeToString())
            peer = {"connect": port} if kind == "tcp" else {"url": f"http://127.0.0.1:{port}"}
            self.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
            sender = table("sources.in", type="file", path="in.jsonl") + table(
                "sinks.out", type=kind, input="in", **peer, **shared
            )
            self.assert_ends(self.cep("run", self.write("sender.toml", sender)), 0)
            expected = rows if kind == "tcp" else [{"id": 5, "label": ""}, *rows]
            self.assertEqual(self.await_lines(len(expected)), expected)
            self.assertEqual(self.stop(run), 0)
