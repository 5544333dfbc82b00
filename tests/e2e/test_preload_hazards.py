"""Programs that work under plain LD_PRELOAD, and in which standing in for dlsym or for a function could do harm.
Each is a few lines, and prints what its source says that it must."""

import shutil
import subprocess
from dataclasses import dataclass

import pytest
from harness import CPU, TIMEOUT, need_cpu, output_of, require

HEADERS = "dlfcn link pthread stdarg stdio stdlib string sys/mman sys/wait time ucontext unistd".split() + [
    "immintrin"
] * (CPU == "x86_64")
SYMBOLIC = "-Wl,-Bsymbolic"
ADDS_100 = 'int foo(int x) { static int (*next)(int); return (next = next ?: dlsym(RTLD_NEXT, "foo"))(x) + 100; }'
ADDS_1 = "int calls; __attribute__((noinline)) int foo(int x) { calls++; return x + 1; }"
USES = "int use(int x) { return foo(x) * 10; }"
CALLS_PLUGIN = 'int call(char *path) { void *plugin = dlopen(path, RTLD_NOW); int got = ((int (*)(int))dlsym(plugin, "use"))(1); dlclose(plugin); return got; }'


@dataclass
class Hazard:
    libraries: dict  # name: source, then flags; the override is "o"
    app: tuple
    forced: str
    plain: str | None = None  # under `why`, if it runs there
    needs_avx: bool = False


HAZARDS = {
    "front-forwards-by-handle": Hazard(
        {
            "back": (ADDS_1,),
            "front": ('int foo(int x) { return ((int (*)(int))dlsym(dlopen("libback.so", RTLD_NOW), "foo"))(x); }',),
            "o": (ADDS_100,),
        },
        ('int main() { printf("%d", foo(1)); }', "-lfront"),
        "102",
        "102",
    ),
    "second-wrapper-uses-an-alias": Hazard(
        {
            "second": (
                "void *__libc_malloc(size_t); volatile int n; void *malloc(size_t s) { void *p = __libc_malloc(s); n++; return p; }",
            ),
            "o": ('void *malloc(size_t s) { return ((void *(*)(size_t))dlsym(RTLD_NEXT, "malloc"))(s); }',),
        },
        ('int main(int n, char **v) { printf("%s", strdup(v[0])); }', "-lsecond"),
        "./app",
        "./app",
    ),
    "many-variadic-arguments": Hazard(
        {
            "user": (
                'void go() { char b[99]; ((typeof(&snprintf))dlsym(RTLD_NEXT, "snprintf"))(b, 99, "%d%d%d%d%d%d%d%d%d", 1, 2, 3, 4, 5, 6, 7, 8, 9); fputs(b, stdout); }',
            ),
            "o": (
                "int snprintf(char *b, size_t n, const char *f, ...) { va_list a; va_start(a, f); return vsnprintf(b, n, f, a); }",
            ),
        },
        ("int main() { go(); }", "-luser"),
        "123456789",
        "123456789",
    ),
    "library-asks-for-the-next": Hazard(
        {
            "real": (ADDS_1,),
            "user": ('int go() { return ((int (*)(int))dlsym(RTLD_NEXT, "foo"))(1) * 10; }',),
            "o": (ADDS_100,),
        },
        ('int main() { printf("%d", go()); }', "-luser", "-lreal"),
        "1020",
        "20",
    ),
    "first-look-up-in-a-forked-child": Hazard(
        {"o": ('int puts(const char *s) { return ((typeof(&puts))dlsym(RTLD_NEXT, "puts"))(s); }',)},
        (
            "int each() { return 0; } void *spin() { for (;;) dl_iterate_phdr(each, 0); }"
            "int main() { pthread_t t; pthread_create(&t, 0, spin, 0); int failed = 0, status;"
            '  for (int i = 0; i < 30; i++) { if (!fork()) { alarm(20); close(1); puts(""); _exit(0); } wait(&status); failed += status != 0; }'
            '  printf("%d", failed); }',
        ),
        "0",
        "0",
    ),
    "look-up-during-a-load": Hazard(
        {
            "real": (ADDS_1,),
            "o": (
                'int (*next)(int); int ready() { return !!(next = dlsym(RTLD_NEXT, "foo")); } int foo(int x) { return next(x) + 100; }',
            ),
        },
        (
            'void *poll() { while (!((int (*)())dlsym(0, "ready"))()); printf("%d", ((int (*)(int))dlsym(0, "foo"))(1)); }'
            'int main() { pthread_t t; pthread_create(&t, 0, poll, 0); dlopen("libreal.so", RTLD_NOW | RTLD_GLOBAL); pthread_join(t, 0); }',
        ),
        "102",
        "102",
    ),
    "large-struct-by-value": Hazard(
        {
            "a": (
                "struct b { long v[1024]; }; __attribute__((noinline)) long foo(struct b b) { return b.v[1023]; }"
                "long use() { struct b b; for (int i = 0; i < 1024; i++) b.v[i] = i; return foo(b) + 1; }",
                SYMBOLIC,
            ),
            "o": ("struct b { long v[1024]; }; long foo(struct b b) { return b.v[1023] + b.v[1000]; }",),
        },
        ('int main() { printf("%d", use()); }', "-la"),
        "2024",
    ),
    "frame-that-shrinks-near-a-stacks-top": Hazard(
        {
            "a": (ADDS_1 + "int use(int n) { volatile char b[n]; b[0] = 1; return foo(b[0]) + b[0]; }", SYMBOLIC),
            "o": (ADDS_100,),
        },
        (
            'ucontext_t main_context, other; void run() { printf("%d", use(8)); }'
            "int main() { use(8000); char *stack = mmap(0, 17 << 12, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); mprotect(stack + (16 << 12), 1, 0);"
            "  getcontext(&other); other.uc_stack = (stack_t){stack, 0, 16 << 12}; other.uc_link = &main_context;"
            "  makecontext(&other, run, 0); swapcontext(&main_context, &other); }",
            "-la",
        ),
        "103",
    ),
    "caller-keeps-a-wide-vector": Hazard(
        {
            "a": (
                ADDS_1
                + 'void use(double *p) { __m256d v = _mm256_loadu_pd(p); v *= v; asm volatile("" : "+x"(v)); foo(1); asm volatile("" : "+x"(v)); _mm256_storeu_pd(p, v); }',
                SYMBOLIC,
                "-fno-semantic-interposition",
                "-mavx",
            ),
            "o": ('int foo(int x) { asm volatile("vzeroupper"); return 0; }',),
        },
        ('int main() { double p[] = {1, 2, 3, 4}; use(p); printf("%g %g", p[0], p[3]); }', "-la"),
        "1 16",
        needs_avx=True,
    ),
    "deep-recursion": Hazard(
        {
            "a": (
                'int n; __attribute__((noinline)) int foo(int x) { if (!x) return 0; int r = foo(x - 1); n ^= r; asm volatile("" ::: "memory"); return r + 1; }',
                SYMBOLIC,
            ),
            "o": (ADDS_100,),
        },
        ('int main() { printf("%d", foo(30000)); }', "-la"),
        str(30000 + 30001 * 100),
    ),
    "another-plugin-at-the-same-address": Hazard(
        {
            "a": (
                "static volatile int n; __attribute__((noinline)) void foo(int x) { n = x; } int use(int x) { foo(x); return 1; }",
                SYMBOLIC,
            ),
            "b": (
                "static volatile int n; __attribute__((noinline)) int foo(int x) { n = x; return n; } int use(int x) { return foo(x) + 1; }",
                SYMBOLIC,
            ),
            "o": ("int foo(int x) { return 700; }",),
        },
        (CALLS_PLUGIN + 'int main() { call("liba.so"); call("liba.so"); printf("%d", call("libb.so")); }',),
        "701",
    ),
    "plugins-of-threads-each-keep-their-original": Hazard(
        {"a": (ADDS_1 + USES, SYMBOLIC), "b": (ADDS_1.replace("x + 1", "x + 2") + USES,), "o": (ADDS_100,)},
        (
            CALLS_PLUGIN
            + 'void *work(void *is_b) { for (int i = 0; i < 200; i++) if (call(is_b ? "libb.so" : "liba.so") != (is_b ? 1030 : 1020)) abort(); }'
            'int main() { pthread_t t[4]; for (long i = 0; i < 4; i++) pthread_create(t + i, 0, work, (void *)(i % 2)); for (int i = 0; i < 4; i++) pthread_join(t[i], 0); printf("ok"); }',
        ),
        "ok",
    ),
    "function-in-the-vdso": Hazard(
        {"a": ("int use(int x) { return time(0) == 5; }",), "o": ("time_t time(time_t *t) { return 5; }",)},
        (
            'int main() { printf("%d %d", ((int (*)())dlsym(dlopen("liba.so", RTLD_NOW | RTLD_DEEPBIND), "use"))(),'
            '  ((typeof(&time))dlsym(dlopen("libc.so.6", RTLD_NOW), "time"))(0) == 5); }',
        ),
        "1 1",
        "0 0",
    ),
    "loaded-library-opened-again": Hazard(
        {"real": (ADDS_1,), "user": (USES, "-lreal"), "o": (ADDS_100,)},
        (
            'int main() { dlopen("libnone.so", RTLD_NOW); dlopen("libuser.so", RTLD_NOW | RTLD_DEEPBIND); printf("%d", use(1)); }',
            "-luser",
        ),
        "1020",
        "1020",
    ),
}


def build(directory, libraries, app, compiler="gcc"):
    includes = "".join(f"#include <{header}.h>\n" for header in HEADERS)
    lenient = "-w", "-Wno-implicit-function-declaration"  # an error from gcc 14 on
    common = compiler, *lenient, "-g", "-O2", "-D_GNU_SOURCE", "-xc", "-", "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN"
    for name, (source, *flags) in libraries.items():
        output_of(*common, "-shared", "-fPIC", "-o", f"lib{name}.so", *flags, input=includes + source, cwd=directory)
    output_of(*common, "-o", "app", *app[1:], input=includes + app[0], cwd=directory)


def checked(prefix, directory, subcommand):
    command = prefix / "bin/grapnel", subcommand, "--check", "./libo.so", "--", "./app"
    return subprocess.run(command, cwd=directory, text=True, capture_output=True, timeout=TIMEOUT)


@pytest.mark.parametrize("name", HAZARDS)
def test_program_is_unharmed(prefix, tmp_path, name):
    hazard = HAZARDS[name]
    if hazard.needs_avx:
        need_cpu("x86_64"), require(" avx " in open("/proc/cpuinfo").read(), "AVX")
    build(tmp_path, hazard.libraries, hazard.app)
    forced = checked(prefix, tmp_path, "preload")
    assert (forced.returncode, forced.stdout) == (0, hazard.forced), forced.stderr
    if hazard.plain:
        why = checked(prefix, tmp_path, "why")
        assert why.stdout == hazard.plain
        assert why.returncode == 66 if hazard.plain != hazard.forced else "deepbind" not in why.stderr


@pytest.mark.parametrize(
    "compiler, flag, body", [("gcc", "-fno-semantic-interposition", "7"), ("clang", "-g1", "x * x + calls++")]
)
def test_inlined_copy_that_leaves_little_trace(prefix, tmp_path, compiler, flag, body):
    libraries = {
        "a": (f"int calls; int foo(int x) {{ return {body}; }}" + USES, flag),
        "o": ("int foo(int x) { return -1; }",),
    }
    build(
        tmp_path,
        libraries,
        ('int foo(int), use(int); int main() { printf("%d %d", foo(1), use(1) < 0); }', "-la"),
        compiler,
    )
    why = checked(prefix, tmp_path, "why")
    assert (why.returncode, why.stdout) == (66, "-1 0") and "liba.so: inlined" in why.stderr


def test_each_of_many_libraries_is_told_apart(prefix, tmp_path):
    """Some paths are long, and the one that defines the function comes after the 64th."""
    build(tmp_path, {"last": (ADDS_1 + USES, SYMBOLIC), "o": (ADDS_100,), "idle": ("",)}, ("int main() {}",))
    names = [f"lib{number}{'x' * 99 * (number % 23 == 0)}.so" for number in range(70)]
    for name in names:
        shutil.copy(tmp_path / "libidle.so", tmp_path / name)
    build(tmp_path, {}, ('int main() { printf("%d", use(1)); }', *(f"-l:{name}" for name in names), "-llast"))
    why, forced = (checked(prefix, tmp_path, subcommand) for subcommand in ("why", "preload"))
    assert (why.returncode, why.stdout) == (66, "20") and "liblast.so: bound-locally" in why.stderr
    assert (forced.returncode, forced.stdout) == (0, "1020"), forced.stderr


# The program's own pages of a file go when that is cut short, so it leaves without running destructors.
CHANGES = {
    "deleted": 'unlink("liba.so");',
    "replaced": 'rename("libother.so", "liba.so");',
    "overwritten": 'char b[99999]; fwrite(b, 1, fread(b, 1, sizeof b, fopen("libother.so", "r")), fopen("liba.so", "r+")); fflush(0);',
    "cut-short": 'truncate("liba.so", 4096);',
}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("change", CHANGES)
def test_library_that_changes_as_the_program_starts(prefix, tmp_path, change, build_id):
    """Large libraries come first, so that this one is read late. It is never called clean."""
    flag = f"-Wl,--build-id={build_id}"
    libraries = {"a": (ADDS_1 + USES, SYMBOLIC, flag), "other": (USES, flag), "o": (ADDS_100,)}
    app = f"int main() {{ use(1); {CHANGES[change]} _exit(0); }}"
    build(tmp_path, libraries, (app, "-lstdc++", "-lm", "-la"))
    why = checked(prefix, tmp_path, "why")
    is_found = why.returncode == 66 and "liba.so: bound-locally" in why.stderr
    is_owned_up_to = why.returncode > 0 and "has been replaced" in why.stderr
    assert is_found or (is_owned_up_to and change in ("overwritten", "cut-short")), why.stderr


def test_library_that_is_cut_short_while_it_is_read(prefix, tmp_path):
    """The program waits until grapnel has mapped the file, which has many calls to look at."""
    call = "call" if CPU == "x86_64" else "bl"
    much_code = f'asm(".text; .set .Lfoo, foo; .rept 300000; {call} .Lfoo; .endr");'
    app = """int main() {
        char path[99], line[999];
        sprintf(path, "/proc/%d/maps", getppid());
        for (time_t end = time(0) + 2; time(0) < end;) {
            FILE *maps = fopen(path, "r");
            while (fgets(line, sizeof line, maps))
                if (strstr(line, "liba.so")) { usleep(500); _exit(truncate("liba.so", 0)); }
            fclose(maps);
        }
    }"""
    build(tmp_path, {"a": (ADDS_1 + USES + much_code, SYMBOLIC), "o": (ADDS_100,)}, (app, "-la"))
    why = checked(prefix, tmp_path, "why")
    assert why.returncode > 0 and ("has been replaced" in why.stderr or "liba.so: bound-locally" in why.stderr)


def test_plugin_from_before_the_agent_is_unloaded(prefix, tmp_path):
    early = 'void *plugin; __attribute__((constructor)) void load() { plugin = dlopen("./libplugin.so", RTLD_NOW); }'
    asks = 'int foo(int x) { return dlsym(RTLD_NEXT, "nowhere") ? 0 : x + 100; }'
    libraries = {"plugin": (ADDS_1,), "early": (early + ADDS_1, "-Wl,-z,initfirst"), "o": (asks,)}
    app = 'extern void *plugin; int main() { dlclose(plugin); printf("%d", foo(1)); }'
    build(tmp_path, libraries, (app, "-learly"))
    for subcommand in ("why", "preload"):
        assert checked(prefix, tmp_path, subcommand).stdout == "101"
