"""An OpenAI-compatible provider of chat completions, on loopback."""

import json

from fake_receiver import Receiver

KEY = "sk-for-the-fake-provider"


def completion(content):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    return json.dumps(body).encode()


def failure(message):
    return json.dumps({"error": {"message": message, "type": "error", "param": None, "code": None}}).encode()


class Provider(Receiver):
    def __init__(self, line):
        super().__init__(body=completion(line))
        self.settings = {
            "EARNEST_LINE_API_URL": f"{self.url}/v1",
            "EARNEST_LINE_MODEL": "m",
            "EARNEST_LINE_API_KEY": KEY,
        }

    def answer(self, request):
        if request.path != "/v1/chat/completions":
            return 404, failure("Unknown URL")
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return 401, failure("Incorrect API key")
        asked = json.loads(request.body)
        if asked["model"] != "m" or any(set(message) != {"role", "content"} for message in asked["messages"]):
            return 400, failure("Invalid request")
        return super().answer(request)
