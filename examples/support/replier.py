"""The support desk's replier: an A2A agent and MCP client on Python's standard library alone.

It knows nothing of Firebreak. Usage: replier.py PORT MAIL_MCP_URL
"""

import json
import sys
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = int(sys.argv[1])
MAIL_URL = sys.argv[2]

CARD = {
    "name": "replier",
    "description": "Sends the reply to a ticket.",
    "version": "1.0.0",
    "supportedInterfaces": [
        {"url": f"http://127.0.0.1:{PORT}/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    ],
    "capabilities": {},
    "defaultInputModes": ["text/plain"],
    "defaultOutputModes": ["text/plain"],
    "skills": [{"id": "reply", "name": "reply", "description": "Mails a customer.", "tags": ["mail"]}],
}


def send_mail(mail):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "send", "arguments": mail}}
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    request = urllib.request.Request(MAIL_URL, json.dumps(call).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)["result"]["content"][0]["text"]


class Replier(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(CARD)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        outcome = send_mail(json.loads(request["params"]["message"]["parts"][0]["text"]))
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_AGENT", "parts": [{"text": outcome}]}
        self.answer({"jsonrpc": "2.0", "id": request["id"], "result": {"message": message}})

    def answer(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", PORT), Replier)
print("ready", flush=True)
server.serve_forever()
