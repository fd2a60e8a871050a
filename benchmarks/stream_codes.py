"""Stream codes beside komm on long messages, on one thread.

Times are CPU time after compilation: the best of three runs for mdlcode, and one run for komm.
A ratio is komm's time over ours. Both get the same alphabet and parameters, and every message is
checked after decoding. Needs `pip install komm`.
"""

import argparse
import sysconfig
import time
from pathlib import Path

import komm
import numpy as np

from mdlcode import coding

N_RUNS = 3
TUNSTALL_BITS = 12


def time_call(function, argument, n_runs):
    durations = []
    for _ in range(n_runs):
        start = time.process_time()
        result = function(argument)
        durations.append(time.process_time() - start)
    return min(durations), result


def time_code(code, message, n_runs):
    """Return the seconds to encode and to decode, and the bits per symbol."""
    encode_seconds, stream = time_call(code.encode, message, n_runs)
    decode_seconds, decoded = time_call(code.decode, stream, n_runs)
    assert list(decoded[: len(message)]) == list(message)
    return encode_seconds, decode_seconds, len(stream) / len(message)


def make_messages(size):
    """Return arrays whose symbols are 0 to k - 1."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = np.frombuffer(b"".join(map(Path.read_bytes, paths))[:size], np.uint8)
    rng = np.random.default_rng(0)
    return {
        "text": np.unique(text, return_inverse=True)[1],
        "binary": (rng.random(size) < 0.1).astype(int),
        "random": rng.integers(256, size=size),
    }


def make_code_pairs(array):
    counts = np.bincount(array)
    weights, size = dict(enumerate(counts.tolist())), len(counts)
    alphabet = bytes(range(size))
    return {
        "lz77": (
            coding.LZ77(alphabet),
            komm.LempelZiv77Code(search_size=4096, lookahead_size=16, source_cardinality=size),
        ),
        "lz78": (coding.LZ78(alphabet), komm.LempelZiv78Code(size)),
        "lzw": (coding.LZW(alphabet), komm.LempelZivWelchCode(size)),
        "tunstall": (
            coding.TunstallCode(weights, TUNSTALL_BITS),
            komm.TunstallCode(counts / counts.sum(), TUNSTALL_BITS),
        ),
        "arithmetic": (coding.ArithmeticCode(weights), None),
        "adaptive": (coding.AdaptiveArithmeticCode(alphabet, order=1), None),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--message-size", type=int, default=1_000_000, metavar="BYTES")
    parser.add_argument("--messages", nargs="+", default=["text", "binary", "random"])
    arguments = parser.parse_args()
    messages = make_messages(arguments.message_size)
    for message_name in arguments.messages:
        array = messages[message_name]
        for code_name, (code, rival) in make_code_pairs(array).items():
            encode, decode, rate = time_code(code, array.astype(np.uint8).tobytes(), N_RUNS)
            line = f"{message_name:7}{code_name:11}{rate:6.3f} bits/symbol"
            line += f"  encode {1e3 * encode:5.1f} ms  decode {1e3 * decode:5.1f} ms"
            if rival is not None:
                rival_encode, rival_decode, _ = time_code(rival, array, 1)
                line += f"  komm {rival_encode / encode:5.1f}× {rival_decode / decode:5.1f}×"
            print(line, flush=True)


if __name__ == "__main__":
    main()
