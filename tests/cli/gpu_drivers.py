"""Stand-ins for the GPU drivers: AMD's files in a tree, and what the fake NVIDIA library reads."""

import fcntl
import shutil

from tests.cli.tree import GIB, write


class Amd:
    """The files of amdkfd, as its source lays them out. Node 0 is the CPU."""

    def __init__(self, root):
        self.root, self.kfd = root, root / "sys/class/kfd/kfd"
        self.gpu_ids = []
        write(self.kfd / "topology/nodes/0/gpu_id", "0\n")
        (self.kfd / "proc").mkdir()

    def card(self, unique_id=0, total=64 * GIB, card_total=None, used=GIB, product="Instinct MI210"):
        """Adds a card, or a partition of one that has `card_total`, and returns its gpu_id."""
        number = len(self.gpu_ids) + 1
        gpu_id, minor, node = 50000 + number, 127 + number, self.kfd / f"topology/nodes/{number}"
        self.gpu_ids.append(gpu_id)
        drm = self.root / f"sys/class/drm/renderD{minor}/device"
        write(drm / "product_name", f"{product}\n")
        write(drm / "mem_info_vram_total", f"{card_total or total}\n")
        write(drm / "mem_info_vram_used", f"{used}\n")
        write(node / "name", "aldebaran\n")
        write(node / "mem_banks/0/properties", f"heap_type 1\nsize_in_bytes {total}\nflags 0\n")
        write(node / "properties", f"cpu_cores_count 0\nsimd_count 416\nvendor_id 4098\n"
              f"location_id {(0xc0 + number) << 8}\ndomain 0\ndrm_render_minor {minor}\n"
              f"hive_id 0\nunique_id {unique_id}\nmax_engine_clk_ccompute 2000\n")
        write(node / "gpu_id", f"{gpu_id}\n")
        return gpu_id

    def hold(self, pid, gpu_id, size):
        process = self.kfd / f"proc/{pid}"
        write(process / f"vram_{gpu_id}", f"{size}\n")
        for other in self.gpu_ids:
            write(process / f"sdma_{other}", "123456\n")
            if not (process / f"vram_{other}").exists():
                write(process / f"vram_{other}", "0\n")

    def exit(self, pid):
        shutil.rmtree(self.kfd / f"proc/{pid}")


class Nvidia:
    """tests/gpu/fake_nvml.c describes the lines."""

    def __init__(self, directory, build):
        self.file, self.lock = directory / "nvml", directory / "nvml.lock"
        self.variables = {"LD_LIBRARY_PATH": str(build / "fake"), "FAKE_NVML": str(self.file)}
        self.lock.touch()
        self.set()

    def set(self, *lines):
        write(self.file, "".join(f"{line}\n" for line in lines))

    def is_held(self):
        with open(self.lock) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
