"""Huffman construction, encoding and decoding beside bitarray, komm and dit, on one thread.

Each library gets its input in the form that suits it best, and its output is checked. Times are
CPU time, the best of several runs taken in turn. A ratio is the rival's time over ours.
Needs `pip install komm dit`. `--message-size` shortens the 10 MB message.
"""

import argparse
import subprocess
import sys
import time
from math import inf, isclose

import dit
import dit.coding
import komm
import numpy as np
from bitarray import bitarray, decodetree
from bitarray.util import huffman_code as bitarray_huffman

from mdlcode.coding import construct, huffman_code

ALPHABETS = [8, 256, 4_096, 65_536]
MAX_DIT_SYMBOLS = 256  # it takes over 10 s to build a code for 4,096 symbols
N_RUNS = 5
SLOW_SECONDS = 2
MIN_RUN_SECONDS = 0.05


def time_jobs(title, jobs):
    """Print each job's time and its ratio to the first. Returns each job's result."""
    best, results = dict.fromkeys(jobs, inf), {}
    for _ in range(N_RUNS):
        for name, job in jobs.items():
            if SLOW_SECONDS < best[name] < inf:
                continue
            results[name] = None
            calls, start = 0, time.process_time()
            while (elapsed := time.process_time() - start) < MIN_RUN_SECONDS:
                results[name] = job()
                calls += 1
            best[name] = min(best[name], elapsed / calls)
    ours = next(iter(best.values()))
    cells = (
        f"{name} {1e3 * seconds:.4g} ms ({seconds / ours:.2f}×)" for name, seconds in best.items()
    )
    print(f"{title:28}", "  ".join(cells), flush=True)
    return results


def make_zipf_counts(n_symbols):
    counts = 10**7 // np.arange(1, n_symbols + 1)
    return np.random.default_rng(n_symbols).permutation(counts)


def make_dit_source(probabilities):
    return dit.Distribution([(symbol,) for symbol in range(len(probabilities))], probabilities)


def time_construction(n_symbols):
    counts = make_zipf_counts(n_symbols)
    weights, probabilities = dict(enumerate(counts.tolist())), counts / counts.sum()
    jobs = {
        "huffman_code": lambda: huffman_code(weights),
        "construct": lambda: construct(weights),
        "construct from floats": lambda: construct(probabilities),
        "bitarray": lambda: bitarray_huffman(weights),
        "komm": lambda: komm.HuffmanCode(probabilities).codewords,
    }
    if n_symbols <= MAX_DIT_SYMBOLS:
        source = make_dit_source(probabilities)
        jobs["dit"] = lambda: dit.coding.huffman(source)
    built = time_jobs(f"build, {n_symbols:,} symbols", jobs)
    codes = [built["huffman_code"].words, built["construct"].words]
    for words in (*codes, built["bitarray"], built["komm"]):
        mean = sum(share * len(words[symbol]) for symbol, share in enumerate(probabilities))
        assert isclose(mean, built["construct"].expected_length())


def time_message(n_symbols, size):
    counts = make_zipf_counts(n_symbols)
    weights, probabilities = dict(enumerate(counts.tolist())), counts / counts.sum()
    array = np.random.default_rng(0).choice(n_symbols, size, p=probabilities)
    listed = array.tolist()
    message = bytes(listed) if n_symbols <= 256 else listed
    ours, bitarray_code = huffman_code(weights), bitarray_huffman(weights)
    tree, komm_code = decodetree(bitarray_code), komm.HuffmanCode(probabilities)

    def bitarray_encode():
        bits = bitarray()
        bits.encode(bitarray_code, message)
        return bits

    encoders = {
        "mdlcode": lambda: ours.encode_message(message),
        "bitarray": bitarray_encode,
        "komm": lambda: komm_code.encode(array),
    }
    decoders = {
        "mdlcode": lambda: ours.decode_message(streams["mdlcode"]),
        "bitarray": lambda: list(streams["bitarray"].decode(tree)),
        "komm": lambda: komm_code.decode(streams["komm"]),
    }
    if n_symbols <= MAX_DIT_SYMBOLS:
        dit_code = dit.coding.huffman(make_dit_source(probabilities))
        outcomes = list(map(sorted(dit_code.codebook).__getitem__, listed))
        encoders["dit"] = lambda: dit_code.encode(outcomes)
        decoders["dit"] = lambda: dit_code.decode(streams["dit"])
    streams = time_jobs(f"encode, {n_symbols:,} symbols", encoders)
    for decoded in time_jobs(f"decode, {n_symbols:,} symbols", decoders).values():
        assert len(decoded) == size
        assert np.array_equal(np.ravel(decoded[-1000:]), array[-1000:])


def time_cold_start():
    command = [sys.executable, "-m", "mdlcode", "code", "check", "0", "01", "10"]
    times = []
    for _ in range(N_RUNS):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    print(f"mdlcode code check, a new process: {min(times):.2f} to {max(times):.2f} s by the clock")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--message-size", type=int, default=10_000_000, metavar="BYTES")
    size = parser.parse_args().message_size
    for n_symbols in ALPHABETS:
        time_construction(n_symbols)
    time_message(8, size)
    time_message(256, size)
    time_message(65_536, size // 2)
    time_cold_start()


if __name__ == "__main__":
    main()
