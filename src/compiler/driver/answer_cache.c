#include "compiler/driver/answer_cache.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "outside/support/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SLOTS = 256,
    LARGEST_ENTRY = 128 * 1024,
    SEAL_LENGTH = 17,    /* a hash in hex, and a line end */
    DEEPEST_INCLUDE = 3, /* the most parts of a name in #include for which a new file is noticed */
    COARSEST_SECONDS = 2 /* of the file systems whose times have no fraction */
};

static const char *const search_variables[] = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return hash_string(text ? text : "", seed);
}

static uint64_t stamp_in(int directory, const char *path, uint64_t seed)
{
    struct stat status;
    if (fstatat(directory, path, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return hash_text(NULL, seed);
    const uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec,
                              (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    return hash_bytes(facts, sizeof facts, seed);
}

uint64_t file_stamp(const char *path, uint64_t seed)
{
    return stamp_in(AT_FDCWD, path, seed);
}

struct question question_of(const struct words *command, uint64_t seed)
{
    char directory[PATH_MAX];
    struct question question = {command, hash_text(getcwd(directory, sizeof directory), seed), {0}};
    clock_gettime(CLOCK_REALTIME_COARSE, &question.asked); /* the clock of file times */
    question.key = hash_text(getenv("CCC_OVERRIDE_OPTIONS"), question.key);
    for (size_t i = 0; i < LENGTH_OF(search_variables); i++)
        question.key = hash_text(getenv(search_variables[i]), question.key);
    VECTOR_FOR_EACH (word, &command->list) {
        question.key = hash_text(*word, question.key);
        if (text_after(*word, "--config"))
            question.key = file_stamp(strchr(*word, '=') ? strchr(*word, '=') + 1 : word[1], question.key);
    }
    return question;
}

/* The next path in a rule of make; false at the end. A name with rarer escapes comes out as one that does not exist. */
static bool next_path(const char **at, char path[PATH_MAX])
{
    while (**at == ' ' || **at == '\n' || text_after(*at, "\\\n"))
        ++*at;
    size_t length = 0;
    for (; **at && **at != ' ' && **at != '\n' && length < PATH_MAX - 1; ++*at) {
        *at += text_after(*at, "\\ ") != NULL;
        path[length++] = **at;
    }
    path[length] = '\0';
    return length;
}

/* A new header in a directory that is searched can hide one that was read. */
static uint64_t stamp_rivals(const char *name, size_t length, const char *paths, uint64_t seed)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", length ? (int)length : 1, length ? name : ".");
    AUTO_CLOSE int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    while (directory >= 0 && next_path(&paths, path)) {
        unsigned parts = 0;
        for (size_t i = strlen(path); i-- > 0 && parts < DEEPEST_INCLUDE;) {
            if (path[i] != '/' && (i == 0 || path[i - 1] == '/')) {
                seed = stamp_in(directory, path + i, seed);
                parts++;
            }
        }
    }
    return seed;
}

static uint64_t stamp_searched(const struct words *command, const char *paths, uint64_t seed)
{
    for (size_t i = 0; i + 1 < command->list.count; i++) {
        const char *word = command->list.items[i];
        const char *name = text_after(word, "-I") ? text_after(word, "-I") : text_after(word, "-isystem");
        name = name && !*name ? command->list.items[i + 1] : name;
        if (name)
            seed = stamp_rivals(name, strlen(name), paths, seed);
    }
    for (size_t i = 0; i < LENGTH_OF(search_variables); i++)
        for (const char *at = getenv(search_variables[i]); at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL)
            seed = stamp_rivals(at, strcspn(at, ":"), paths, seed);
    return seed;
}

static bool is_the_systems(const char *path)
{
    return text_after(path, "/usr/include/") || text_after(path, "/usr/lib/") || text_after(path, "/usr/bin/../lib/");
}

/* Ties an entry to its question, to the files as they are now, and to its own bytes: so writers need no lock. */
static void make_seal(const struct question *question, const char *output, const char *paths,
                      char seal[SEAL_LENGTH + 1])
{
    uint64_t hash = stamp_searched(question->command, paths, hash_text(output, question->key));
    char path[PATH_MAX];
    const char local[] = "/usr/local/include";
    hash = stamp_rivals(local, strlen(local), paths, hash);
    char previous[PATH_MAX] = "\n";
    for (const char *at = paths; next_path(&at, path);) {
        hash = file_stamp(path, hash);
        /* A name in quotes is first looked for beside the file that has it. */
        size_t length = (size_t)(text_file_name(path) - path);
        if (!is_the_systems(path) && (strlen(previous) != length || memcmp(previous, path, length) != 0))
            hash = stamp_rivals(path, length, paths, hash);
        snprintf(previous, sizeof previous, "%.*s", (int)length, path);
    }
    snprintf(seal, SEAL_LENGTH + 1, "%016" PRIx64 "\n", hash);
}

/* Whether any later change will show. A second write within one tick of the clock would not. */
static bool is_settled(const struct question *question, const char *paths)
{
    for (char path[PATH_MAX]; next_path(&paths, path);) {
        struct stat status;
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            return false;
        time_t changed = status.st_ctim.tv_sec + (status.st_ctim.tv_nsec ? 0 : COARSEST_SECONDS);
        if (changed > question->asked.tv_sec ||
            (changed == question->asked.tv_sec && status.st_ctim.tv_nsec >= question->asked.tv_nsec))
            return false;
        /* clang does not name what was looked for in vain. The system's headers do not choose the callees' types. */
        AUTO_FREE char *text = is_the_systems(path) ? NULL : file_read("%s", path);
        if (text && strstr(text, "__has_include"))
            return false;
    }
    return true;
}

/* Makes it unless it is there, but only in a directory of the user's own: sudo may have kept HOME. */
static int enter(int parent, const char *name)
{
    struct stat status;
    if (fstat(parent, &status) == 0 && status.st_uid == geteuid())
        mkdirat(parent, name, S_IRWXU);
    int directory = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    close_at(&parent);
    return directory;
}

static int open_slot(const struct question *question, int flags)
{
    const char *caches = getenv("XDG_CACHE_HOME");
    bool is_given = caches && *caches == '/';
    const char *base = is_given ? caches : getenv("HOME");
    if (!base)
        return -1;
    int top = open(base, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top < 0 && is_given) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(text_file_name(base) - base), base);
        top = enter(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), text_file_name(base));
    }
    AUTO_CLOSE int directory = enter(enter(is_given ? top : enter(top, ".cache"), "grapnel"), "cc");
    struct stat status;
    if (fstat(directory, &status) != 0 || status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)))
        return -1;
    char name[8];
    snprintf(name, sizeof name, "%02x", (unsigned)(question->key % SLOTS));
    return openat(directory, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

char *answer_recall(const struct question *question)
{
    AUTO_CLOSE int slot = open_slot(question, O_RDONLY);
    AUTO_FREE char *entry = slot >= 0 ? file_read("/proc/self/fd/%d", slot) : NULL;
    const char *output = entry && strlen(entry) > SEAL_LENGTH ? entry + SEAL_LENGTH : "";
    const char *rule = strstr(output, ANSWER_TARGET ":");
    if (!rule)
        return NULL;
    char seal[SEAL_LENGTH + 1];
    make_seal(question, output, rule + strlen(ANSWER_TARGET ":"), seal);
    return text_after(entry, seal) ? strndup(output, (size_t)(rule - output)) : NULL;
}

void answer_keep(const struct question *question, char *output)
{
    char *rule = strstr(output, ANSWER_TARGET ":");
    if (!rule)
        return;
    const char *paths = rule + strlen(ANSWER_TARGET ":");
    /* In this order, a change since clang read a file either shows now, or breaks the seal. */
    char seal[SEAL_LENGTH + 1];
    make_seal(question, output, paths, seal);
    if (strlen(output) < LARGEST_ENTRY - SEAL_LENGTH && is_settled(question, paths)) {
        AUTO_CLOSE int slot = open_slot(question, O_WRONLY | O_CREAT | O_TRUNC);
        if (slot >= 0)
            dprintf(slot, "%s%s", seal, output);
    }
    *rule = '\0';
}
