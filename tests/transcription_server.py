"""OpenAI's POST /v1/audio/transcriptions, on loopback."""

import io
import json
import threading
from contextlib import contextmanager, suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import soundfile


def complaint(status, message, param=None, **headers):
    error = {"message": message, "type": "invalid_request_error", "param": param, "code": None}
    return status, {"error": error}, {name.replace("_", "-"): v for name, v in headers.items()}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = {"authorization": self.headers["Authorization"]}
        for part in message_from_bytes(head + body, policy=policy.HTTP).iter_parts():
            name, content = (
                part.get_param("name", header="content-disposition"),
                part.get_payload(decode=True),
            )
            request[name] = content if part.get_filename() else content.decode()
        samples, request["rate"] = soundfile.read(io.BytesIO(request.pop("file")))
        request["samples"] = len(samples)
        self.server.requests.append(request)
        status, answer, headers = self.server.fault(request) or self.answer(request)
        if status == 200:
            self.server.paid.append(request["samples"])
        payload = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(payload), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(payload)

    def answer(self, request):
        """The text is the server's `word` and the clip's number of samples."""
        model, wanted = request["model"], request.get("response_format", "json")
        text = {"text": f" {self.server.word} {request['samples']}"}
        if self.path != "/v1/audio/transcriptions":
            return 404, b"Not Found", {}
        if model == "whisper-1" and wanted == "verbose_json":
            segment = {"id": 0, "start": 0.0, "end": 1.0, "avg_logprob": -0.5, **text}
            return 200, {"task": "transcribe", "segments": [segment], **text}, {}
        if wanted != "json":
            return complaint(400, f"{model} cannot give {wanted}.", "response_format")
        if "include[]" not in request:
            return 200, text, {}
        if model != "gpt-4o-transcribe":
            return complaint(400, f"{model} has no logprobs.", "include")
        return 200, {"logprobs": [{"token": "a", "logprob": n} for n in (0, -99)], **text}, {}

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """Set `fault` to a function of a request that gives a status, a body and headers, or None."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests, server.paid, server.word, server.fault = [], [], "old", lambda _: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
