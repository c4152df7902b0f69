"""Looking for erased values in the files of a data folder, also inside what is compressed."""

import ctypes
import re

from data_folders import contents

# The least and the greatest of their columns, so that they are also the limits of blocks. None has a zero
# byte, so saved pages of state hold them as they are.
NAME, EMAIL, OLD_EMAIL, NUMBER = "!Qx7Zk2Vw9Rt4Yp", "~Hj3Lm8Bn5Cd1Fg@x", "~Ws6Ae0Ui7Ok2Pl@x", 0x7A5C3E1F2B4D6987
SECRETS = {text[1:-2].encode() for text in (NAME, EMAIL, OLD_EMAIL)} | {NUMBER.to_bytes(8, "little"), b"%d" % NUMBER}
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_findFrameCompressedSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_ssize_t
WAIT = "CREATE TEMPORARY TABLE t (a INT) WITH ('connector' = 'datagen', 'rows-per-second' = '50'); SELECT * FROM t"


def with_frames_unpacked(data):
    yield data
    out = ctypes.create_string_buffer(1 << 22)
    for magic in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), data):
        frame = data[magic.start() : magic.start() + len(out)]
        size = max(0, ZSTD.ZSTD_findFrameCompressedSize(frame, ctypes.c_size_t(len(frame))))
        length = ZSTD.ZSTD_decompress(out, ctypes.c_size_t(len(out)), frame, ctypes.c_size_t(size))
        yield ctypes.string_at(out, max(0, length))


def secrets_in(folder):
    return {
        (secret, name.name)
        for name, data in contents(folder).items()
        for part in with_frames_unpacked(data)
        for secret in SECRETS
        if secret in part
    }


def run_and_kill(silt, sql):
    """Nothing is left to the closing of the folder."""
    process = silt.start(sql + WAIT, "--data", "data", "-o", "changelog")
    silt.read_until(process.stdout.fileno(), b"+I")
    process.kill()
    process.wait()
