"""Fills the kernel cache with the loops of the stream codes."""

from mdlcode.coding.workbench.streams.arithmetic import ArithmeticCode
from mdlcode.coding.workbench.streams.dispatch import MIN_COMPILED_LENGTH
from mdlcode.coding.workbench.streams.lempel_ziv import LZ77, LZ78, LZW
from mdlcode.coding.workbench.streams.tunstall import TunstallCode


def compile_stream_kernels() -> None:
    """Encode and decode a message that is long enough to compile every loop."""
    message = "ab" * MIN_COMPILED_LENGTH
    for code in (ArithmeticCode(), LZ77(), LZ78(), LZW(), TunstallCode(None, 2)):
        code.decode(code.encode(message))
