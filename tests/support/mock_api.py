"""A loopback stand-in for the APIs of the clients: Messages, Responses, Chat Completions and Gemini's.

`model(request)` gives the reply to each request that offers tools: `{"text": …}`, `{"tool": …, "input": …}` or
`{"status": …, "error": …}`, each with optional `headers`.
"""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    time: float
    size: int
    body: dict
    headers: dict

    def blocks(self):
        """The conversation, flat: ("user" | "call" | "result", text)."""
        for message in self.body.get("messages") or self.body.get("input"):
            if message.get("type") == "function_call_output":
                yield "result", str(message["output"])
            content = message.get("content") or []
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "tool_result":
                    parts = block.get("content") or ""
                    yield "result", parts if isinstance(parts, str) else "\n".join(p.get("text", "") for p in parts)
                elif block["type"] == "tool_use":
                    yield "call", json.dumps(block["input"])
                elif message.get("role") == "user":
                    yield "user", block.get("text", "")


def usage_headers(reset, used, status="allowed"):
    values = {"status": status, "reset": int(reset), "representative-claim": "five_hour"}
    values |= {"5h-utilization": used, "5h-reset": int(reset), "5h-status": status}
    values |= {"7d-utilization": 0.1, "7d-reset": int(reset) // 86400 * 86400 + 4 * 86400, "7d-status": "allowed"}
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in values.items()}


def usage_limit(reset, client="claude"):
    if client == "codex":
        return {"status": 429, "error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(reset)}}
    error = {"type": "rate_limit_error", "message": "limit"}
    return {"status": 429, "error": error, "headers": usage_headers(reset, 1.0, "rejected")}


def _messages_events(reply, model, number):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.get("text")}
    if "tool" in reply:
        block = {"type": "tool_use", "id": f"toolu_{number:06}", "name": reply["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply["input"])}
    message = {"id": f"msg_{number:06}", "type": "message", "role": "assistant", "model": model, "content": []}
    stop = {"stop_reason": "tool_use" if "tool" in reply else "end_turn", "stop_sequence": None}
    return [
        {"type": "message_start", "message": {**message, "usage": {"input_tokens": 100, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": {"output_tokens": 10}, "delta": stop},
        {"type": "message_stop"},
    ]


def _responses_events(reply, number):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.get("text")}]}
    if "tool" in reply:
        call = {"call_id": f"call_{number}", "name": reply["tool"], "arguments": json.dumps(reply["input"])}
        item = {"type": "function_call", **call}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _chat_events(reply, number):
    delta = {"role": "assistant", "content": reply.get("text")}
    if "tool" in reply:
        function = {"name": reply["tool"], "arguments": json.dumps(reply["input"])}
        delta["tool_calls"] = [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]
    choices = [{"delta": delta}, {"delta": {}, "finish_reason": "tool_calls" if "tool" in reply else "stop"}]
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "m", "usage": usage}
    return [chunk | {"choices": [{"index": 0, "finish_reason": None} | choice]} for choice in choices]


def _gemini_events(reply):
    part = {"text": reply.get("text")}
    if "tool" in reply:
        part = {"functionCall": {"name": reply["tool"], "args": reply["input"]}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def _send(self, status, text, kind="application/json", headers=None):
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        answer = self.server.routes.get(self.path.partition("?")[0].rpartition("/")[2])
        self._send(404 if answer is None else 200, json.dumps(answer or {}))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        if not path.endswith(("/messages", "/responses", "/completions", ":streamGenerateContent")):
            return self._send(404, "{}")
        request, reply = Request(time.time(), len(raw), json.loads(raw), dict(self.headers)), {"text": "ok"}
        with self.server.lock:
            self.server.everything.append(request)
            number = len(self.server.everything)
            if request.body.get("tools") or path.endswith(
                "/responses"
            ):  # the others ask for a title, or probe the quota
                self.server.requests.append(request)
                reply = self.server.model(request)
        if "status" in reply:
            error = json.dumps({"type": "error", "error": reply["error"]})
            return self._send(reply["status"], error, headers=reply.get("headers"))
        if path.endswith(("/completions", "Content")):
            events = _chat_events(reply, number) if path.endswith("/completions") else _gemini_events(reply)
            return self._send(200, "".join(f"data: {json.dumps(event)}\n\n" for event in events), "text/event-stream")
        if path.endswith("/responses"):
            events = _responses_events(reply, number)
        else:
            events = _messages_events(reply, request.body.get("model"), number)
            if not request.body.get("stream"):
                content = {"stop_reason": "end_turn", "content": [{"type": "text", "text": "ok"}]}
                return self._send(200, json.dumps(events[0]["message"] | content))
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return self._send(200, text, "text/event-stream", reply.get("headers"))


class MockApi(ThreadingHTTPServer):
    def __init__(self, model, routes=None):
        """`routes` has the answers to GET, by the last part of the path."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes = routes or {}
        self.model, self.requests, self.everything, self.lock = model, [], [], threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)
