"""Prints what Fovea finds: python subscribe.py tcp://127.0.0.1:5560"""

import sys

import zmq
from fovea_pb2 import Message

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("result/")  # or "result/gate/" for one stream
while True:
    _topic, payload = socket.recv_multipart()
    message = Message.FromString(payload)
    for found in message.result.found.objects:
        print(message.stream, message.result.frame, found.label, found.track, round(found.box.left), flush=True)
    for event in message.result.events:
        print(message.stream, event.kind, event.name, event.track, flush=True)
