"""TensorFlow's C API, over the same loader and session that TF Serving is built on."""

import ctypes
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import tensorflow as tf

LIBRARY = Path(tf.__file__).with_name("libtensorflow_cc.so.2")
_STRING_BYTES = 24  # sizeof(TF_TString)
_TENSORS = (c_void_p, c_void_p, c_int)  # Endpoints, values and their count.
# Each function's result type, then those of its arguments.
_PROTOTYPES = {
    "NewStatus": (c_void_p,),
    "DeleteStatus": (None, c_void_p),
    "GetCode": (c_int, c_void_p),
    "Message": (c_char_p, c_void_p),
    "NewGraph": (c_void_p,),
    "DeleteGraph": (None, c_void_p),
    "NewSessionOptions": (c_void_p,),
    "DeleteSessionOptions": (None, c_void_p),
    "LoadSessionFromSavedModel": (c_void_p, *[c_void_p] * 4, c_int, *[c_void_p] * 3),
    "DeleteSession": (None, c_void_p, c_void_p),
    "GraphOperationByName": (c_void_p, c_void_p, c_char_p),
    "AllocateTensor": (c_void_p, c_int, c_void_p, c_int, c_size_t),
    "DeleteTensor": (None, c_void_p),
    "TensorData": (c_void_p, c_void_p),
    "TensorByteSize": (c_size_t, c_void_p),
    "StringInit": (None, c_void_p),
    "StringCopy": (None, c_void_p, c_char_p, c_size_t),
    "StringDealloc": (None, c_void_p),
    "SessionRun": (None, c_void_p, c_void_p, *_TENSORS * 2, c_void_p, c_int, c_void_p, c_void_p),
}


class _Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


@contextmanager
def c_session(folder, signature):
    """Yields a function from sentences to vectors. ctypes frees the GIL during each call."""
    c = ctypes.CDLL(str(LIBRARY))
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(c, f"TF_{name}")
        function.restype, function.argtypes = result, arguments

    def checked(function, *arguments):
        status = c.TF_NewStatus()
        result = function(*arguments, status)
        code, message = c.TF_GetCode(status), c.TF_Message(status)
        c.TF_DeleteStatus(status)
        assert code == 0, message
        return result

    def endpoint(tensor_info):
        name, index = tensor_info.name.split(":")
        return byref(_Output(c.TF_GraphOperationByName(graph, name.encode()), int(index)))

    def encode(sentences):
        count, fetched = len(sentences), c_void_p()
        shape, size = byref(c_int64(count)), count * _STRING_BYTES
        fed = c_void_p(c.TF_AllocateTensor(tf.string.as_datatype_enum, shape, 1, size))
        with ExitStack() as cleanup:
            cleanup.callback(c.TF_DeleteTensor, fed)
            for index, text in enumerate(map(str.encode, sentences)):
                string = c.TF_TensorData(fed) + index * _STRING_BYTES
                c.TF_StringInit(string)
                c.TF_StringCopy(string, text, len(text))
                cleanup.callback(c.TF_StringDealloc, string)
            inputs = (endpoint(signature.inputs["sentences"]), byref(fed), 1)
            outputs = (endpoint(signature.outputs["vectors"]), byref(fetched), 1)
            checked(c.TF_SessionRun, session, None, *inputs, *outputs, None, 0, None)
            cleanup.callback(c.TF_DeleteTensor, fetched)
            data = ctypes.string_at(c.TF_TensorData(fetched), c.TF_TensorByteSize(fetched))
        return np.frombuffer(data, np.float32).reshape(count, -1)

    graph, options, tags = c.TF_NewGraph(), c.TF_NewSessionOptions(), byref(c_char_p(b"serve"))
    load = c.TF_LoadSessionFromSavedModel
    session = checked(load, options, None, bytes(folder), tags, 1, graph, None)
    try:
        yield encode
    finally:
        checked(c.TF_DeleteSession, session)
        c.TF_DeleteSessionOptions(options)
        c.TF_DeleteGraph(graph)
