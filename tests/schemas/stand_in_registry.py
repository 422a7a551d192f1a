"""A stand-in for Confluent's Schema Registry, on loopback. It has the few routes of that API which
the program uses, and is no proof of what a real registry answers."""

import http.server
import json
import threading
import urllib.parse


class Registry:
    def __init__(self, case):
        self.schemas = []
        self.subjects = {}
        self.is_down = False
        self.authorization = None
        self.frozen = set()
        self.requests = []
        registry = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply = registry.reply(self.path, body, self.headers.get("Authorization"))
                text = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text)

            do_GET = do_POST = answer

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        case.addCleanup(server.server_close)
        case.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"

    def add(self, subject, schema, **more):
        """An Avro schema is given as JSON's values, and one of Protobuf as text."""
        if isinstance(schema, str):
            return self.register(subject, {"schema": schema, "schemaType": "PROTOBUF", **more})
        return self.register(subject, {"schema": json.dumps(schema), **more})

    def register(self, subject, entry):
        if entry not in self.schemas:
            self.schemas.append(entry)
        schema_id = self.schemas.index(entry) + 1
        if schema_id not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(schema_id)
        return schema_id

    def version(self, subject, number):
        schema_id = self.subjects[subject][number - 1]
        return {
            "subject": subject,
            "version": number,
            "id": schema_id,
            **self.schemas[schema_id - 1],
        }

    def reply(self, target, body, authorization):
        self.requests.append(target)
        if self.is_down:
            return 503, {"error_code": 50003, "message": "The leader is away"}
        if authorization != self.authorization:
            return 401, {"error_code": 401, "message": "Unauthorized"}
        path = [urllib.parse.unquote(part) for part in target.split("?")[0].split("/")[1:]]
        no_schema = 404, {"error_code": 40403, "message": "Schema not found"}
        match path:
            case ["schemas", "ids", number]:
                is_known = 0 < int(number) <= len(self.schemas)
                return (200, self.schemas[int(number) - 1]) if is_known else no_schema
            case ["subjects", subject, "versions"] if subject in self.frozen:
                return 409, {
                    "error_code": 409,
                    "message": "Schema being registered is incompatible",
                }
            case ["subjects", subject, "versions"]:
                return 200, {"id": self.register(subject, json.loads(body))}
            case ["subjects", subject, *_] if subject not in self.subjects:
                return 404, {"error_code": 40401, "message": "Subject not found"}
            case ["subjects", subject]:
                held = [self.schemas[each - 1] for each in self.subjects[subject]]
                entry = json.loads(body)
                return (
                    (200, self.version(subject, held.index(entry) + 1))
                    if entry in held
                    else no_schema
                )
            case ["subjects", subject, "versions", number]:
                latest = len(self.subjects[subject])
                return 200, self.version(subject, latest if number == "latest" else int(number))
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
