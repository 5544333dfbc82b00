"""What only AArch64 has: BTI, signed return addresses, SVE, addresses made in two steps, and large pages."""

import os
import re
import signal
import subprocess

import pytest
from harness import IS_EMULATED, LIBRARY, PROGRAMS, TIMEOUT, counts, library_flags, need_cpu, output_of, require
from tracing import Tracer

SIGNING = [
    "-mbranch-protection=standard",
    "-mbranch-protection=bti+pac-ret+leaf",
    "-mbranch-protection=bti+pac-ret+b-key",
]
# Debian 12's start files have no landing pads.
GUARDED = (*LIBRARY, "-nostartfiles", "-Wl,-z,force-bti")
SVE = "-march=armv8.2-a+sve"


@pytest.fixture(autouse=True)
def cpu_with_every_extension():
    need_cpu("aarch64")
    features = output_of("/bin/true", env={**os.environ, "LD_SHOW_AUXV": "1"})
    first, second = (int(re.search(rf"AT_HWCAP{n}: +(\w+)", features)[1], 16) for n in ("", "2"))
    require(first >> 22 & 1 and first >> 30 & 1 and second >> 17 & 1, "SVE, pointer authentication and BTI")


@pytest.fixture
def tracer(prefix, tmp_path):
    return Tracer(prefix, tmp_path)


@pytest.fixture(params=SIGNING)
def guarded(request, compiled, prefix):
    linking = library_flags(prefix, "--cflags", "--libs", packages=["grapnel"])
    library = compiled("guarded.c", request.param, *GUARDED, f"-I{prefix}/include")
    return compiled("guarded.c", request.param, "-DMAIN", library, *linking)


def build(directory, source, *flags, output="app"):
    (directory / "source.c").write_text(source)
    output_of("gcc", "-O2", "source.c", "-o", output, *flags, cwd=directory)
    return directory / output


@pytest.mark.parametrize("kind", ["entry", "import"])
def test_hooks_in_guarded_pages_which_stay_guarded(guarded, kind):
    run = subprocess.run([guarded, kind], capture_output=True, text=True, timeout=TIMEOUT)
    assert run.stdout == "12 124\n2 4\n"
    assert run.returncode == -signal.SIGILL


def test_tracing_guarded_pages_which_stay_guarded(tracer, guarded):
    assert tracer.trace(guarded, options=("-f", "guarded!*"), status=128 + signal.SIGILL).stdout == "2 4\n"
    assert (tracer.calls()["leaf"], tracer.calls()["signing"]) == (2, 1)


def test_static_library_keeps_a_program_guarded(prefix):
    (archive,) = prefix.rglob("libgrapnel.a")
    assert "AArch64 feature: BTI, PAC" in output_of("readelf", "--notes", archive)


@pytest.mark.parametrize("signing", SIGNING[:2])
def test_exceptions_pass_through_signed_and_traced_frames(tracer, compiled, signing):
    program = compiled("trace_faults.cpp", "-fnon-call-exceptions", signing, compiler="g++")
    plain = output_of(program)
    assert plain.endswith("\n35\n") and tracer.trace(program).stdout == plain


@pytest.mark.parametrize("flags", [(), (SIGNING[1],)])
def test_stacks_are_whole_at_every_instruction_of_the_stubs(tracer, compiled, monkeypatch, flags):
    monkeypatch.setenv("QEMU_SINGLESTEP", "1")  # or it delivers signals only at branches
    assert int(tracer.trace(compiled("trace_hazards.c", "-fno-plt", *flags), "sampled").stdout) >= 7


def test_scalable_vectors_pass_through_a_traced_call(tracer, tmp_path):
    source = """#include <arm_sve.h>
        #include <stdio.h>
        __attribute__((noipa)) svint64_t twice(svbool_t which, svint64_t values) { return svadd_z(which, values, values); }
        int main(void) {
            long total = 0, n = svcntd();
            for (int i = 0; i < 100000; i++) total += svaddv(svptrue_b64(), twice(svptrue_b64(), svindex_s64(1, 1)));
            printf("%d", total == 100000 * n * (n + 1));
        }"""
    assert tracer.trace(build(tmp_path, source, SVE)).stdout == "1" and tracer.calls()["twice"] == 100000


def test_scalable_vectors_are_kept_around_a_hook(prefix, tmp_path):
    source = """#include <arm_sve.h>
        #include <grapnel/hook.h>
        #include <stdio.h>
        #include <unistd.h>
        static __attribute__((noinline, noclone)) long little(long value) { asm volatile(""); return value + 1; }
        static long (*next)(long);
        static long harmful(long value) { getppid(); asm volatile(".irp n, 0, 1, 2, 3\\n dup z\\\\n\\\\().b, 0\\n.endr" ::: "v0", "v1", "v2", "v3"); return next(value) + 1; }
        int main(int count) {
            struct grapnel_hook hook = GRAPNEL_HOOK(NULL, harmful, &next, .flags = GRAPNEL_HOOK_ENTRY, .address = (grapnel_fn)little);
            long status = grapnel_hook_install(&hook, 1, NULL, NULL), n = svcntd();
            svint64_t values = svindex_s64(1, 1);
            asm volatile("" : "+w"(values));
            long result = little(count);
            asm volatile("" : "+w"(values));
            printf("%ld %ld %d", status, result, svaddv(svptrue_b64(), values) == n * (n + 1) / 2);
        }"""
    program = build(tmp_path, source, SVE, *library_flags(prefix, "--cflags", "--libs", packages=["grapnel"]))
    assert output_of(program) == "0 3 1"


@pytest.mark.parametrize("model", ["-fpic", "-fPIC"])
def test_library_calls_whose_page_is_loaded_long_before(tracer, tmp_path, model):
    source = """#include <unistd.h>
        __attribute__((noipa)) long run(int count) {
            long sum = 0;
            for (int i = 0; i < count; i++) sum += i % 3 ? getppid() : getuid();
            return sum;
        }
        int main(void) { run(9); }"""
    tracer.trace(build(tmp_path, source, "-fno-plt", model))
    assert (tracer.calls()["getppid"], tracer.calls()["getuid"], tracer.json()["skipped"]) == (6, 3, [])


def test_pages_of_64_kib(grapnel, tracer, compiled, monkeypatch):
    require(IS_EMULATED or os.sysconf("SC_PAGE_SIZE") == 65536, "such pages")
    monkeypatch.setenv("QEMU_PAGESIZE", "65536")
    assert output_of("python3", "-c", "import mmap; print(mmap.PAGESIZE)") == "65536\n"
    assert counts(grapnel.watch(compiled("leaks.c"), "deep").process) == (1, 0, 1)
    tracer.trace(compiled("traced.c"), "spike")
    assert tracer.calls()["request"] == 1000


def numbers(text, kinds):
    return sum({1 << int(number) for number in re.findall(rf"\b[{kinds}](\d+)\b", text)})


def test_operands_are_those_that_objdump_prints(compiled):
    libraries = [f"/usr/lib/aarch64-linux-gnu/{name}" for name in ("libc.so.6", "libm.so.6", "libatomic.so.1")]
    listing = output_of("objdump", "-d", "-Mno-aliases", *libraries)
    rows = {word: rest for word, *rest in re.findall(r":\t(\w{8}) \t(\w\S*)\t([^/<\n]*)", listing)}
    found = output_of(compiled("a64_operands.c", f"-I{PROGRAMS}/../../src"), input="\n".join(rows)).splitlines()
    wrong = []
    for (word, (name, text)), line in zip(rows.items(), found, strict=True):
        if int(word, 16) >> 25 & 15 == 2 or re.match(r"svc|casp|cpy|set[pme]|udf|(ld|st)z?2?g|irg|gmi", name):
            continue  # scalable, tagged, or with registers that are not printed
        read, written, vectors = map(int, line.split())
        text = re.sub(r"\b[0-9a-f]+ $", "", text)
        text = re.sub(r"v(\d+)\.\w+-v(\d+)", lambda m: " ".join(f"v{n}" for n in range(int(m[1]), int(m[2]) + 1)), text)
        results = text.split(", [")[0] if name.startswith("ld") else text.split(", ")[0]
        if re.match(r"st(?!l?x)|f?cc?mp|ccmn|[ct]bn?z|br|blr|ret|msr|sys|dc|ic|prfu?m", name):
            results = ""
        elif re.match(r"ld(add|clr|eor|set)|swp", name):
            results = text.split(", ")[1]
        moved = re.search(r"\[(\w+)[^]]*(\]!|\], )", text)
        expected = numbers(results, "xw") | (numbers(moved[1], "x") if moved else 0)
        if (written, vectors, (read | written) & ~(1 << 31)) != (
            expected,
            numbers(results, "vbhsdq"),
            numbers(text, "xw"),
        ):
            wrong.append(f"{word} {name} {text}")
    assert len(rows) > 50_000 and not wrong, wrong[:20]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_linkers_veneers_are_no_functions(tracer, tmp_path, linker):
    """An adrp at the end of a page has its load moved to a veneer, between a comparison and its use."""
    source = r"""#include <stdio.h>
        long pick(long a, long b);
        __asm__(".p2align 12; .space 4096 - 16; .type pick, %function; pick: mov x4, 1; cmp x0, x1; adrp x2, far;"
                "ldr x3, [sp]; ldr x5, [x2, :lo12:far]; csel x0, x0, x1, gt; ret; .size pick, . - pick;"
                ".bss; .p2align 3; .space 4 << 20; far: .space 8; .text");
        int main(void) { printf("%ld %ld", pick(7, 3), pick(3, 7)); }"""
    program = build(tmp_path, source, f"-fuse-ld={linker}", "-Wl,--fix-cortex-a53-843419")
    assert "843419" in output_of("nm", program) and tracer.trace(program).stdout == "7 7"


def test_streaming_mode_outlasts_a_traced_call(tracer, tmp_path):
    source = r"""#include <stdio.h>
        #include <sys/auxv.h>
        __attribute__((noipa)) long mode(void) { long svcr; asm volatile("mrs %0, S3_3_C4_C2_2" : "=r"(svcr)); return svcr & 1; }
        int main(void) {
            long streaming = 0;
            if (!(getauxval(AT_HWCAP2) >> 23 & 1)) return 0;
            asm volatile(".inst 0xd503437f"); /* smstart sm */
            for (int i = 0; i < 40000; i++) streaming += mode();
            asm volatile(".inst 0xd503427f");
            printf("%ld", streaming);
        }"""
    program = build(tmp_path, source)
    require(output_of(program), "SME")
    assert tracer.trace(program).stdout == "40000"
