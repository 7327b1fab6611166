#include "lib/outcome/runtime.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/number.h"
#include "lib/sched/variables.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define BLANKS " \t\n"

/* Every list ends with NULL, and may be absent. */
struct runtime {
    const char *name;
    const char *const *commands;
    const char *const *libraries; /* how their file names start */

    const char *const *heap_options; /* each is followed at once by a size, */
    int64_t unit_bytes;              /* in this unit unless it has a suffix */

    /* The runtime's own arguments end at the first that is no option, or at one of these. */
    const char *const *last_options;
    const char *const *options_with_value;

    /* Variables that hold options. Of several settings, the last counts. */
    const char *const *before_arguments, *const *after_arguments;

    const char *const *size_variables; /* hold a bare size, which any option overrides */
    int number_base;
};

static const struct runtime runtimes[] = {
    {
        .name = "jvm",
        .commands = WORDS("java"),
        .libraries = WORDS("libjvm.so"),
        .heap_options = WORDS("-Xmx", "-XX:MaxHeapSize="),
        .unit_bytes = 1,
        .last_options = WORDS("-m", "--module"),
        .options_with_value = WORDS("-cp", "-classpath", "--class-path", "-p", "--module-path",
                                    "--add-modules", "--add-opens", "--add-exports"),
        .before_arguments = WORDS("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"),
        .after_arguments = WORDS("_JAVA_OPTIONS"),
        .number_base = 10,
    },
    {
        .name = "dotnet",
        .commands = WORDS("dotnet"),
        .libraries = WORDS("libcoreclr.so"),
        .unit_bytes = 1,
        .size_variables = WORDS("COMPlus_GCHeapHardLimit", "DOTNET_GCHeapHardLimit"),
        .number_base = 16,
    },
    {
        .name = "node",
        .commands = WORDS("node", "nodejs"),
        .libraries = WORDS("libnode.so"),
        .heap_options = WORDS("--max-old-space-size=", "--max_old_space_size="),
        .unit_bytes = MIB,
        .options_with_value = WORDS("-r", "--require", "--import"),
        .before_arguments = WORDS("NODE_OPTIONS"),
        .number_base = 10,
    },
    {
        .name = "julia",
        .commands = WORDS("julia"),
        .libraries = WORDS("libjulia.so", "libjulia-internal.so"),
        .heap_options = WORDS("--heap-size-hint="),
        .unit_bytes = 1,
        .options_with_value = WORDS("-t", "--threads", "-p", "--procs", "-C", "-J"),
        .size_variables = WORDS("JULIA_HEAP_SIZE_HINT"),
        .number_base = 10,
    },
    {.name = NULL},
};

/* What follows the first of `prefixes` that `word` starts with, or NULL. */
static const char *after_any(const char *const *prefixes, const char *word)
{
    const char *rest = NULL;
    for (; prefixes && *prefixes && !rest; prefixes++)
        rest = text_after(word, *prefixes);
    return rest;
}

static const struct runtime *find(const char *name)
{
    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (text_equal(runtime->name, name))
            return runtime;
    return NULL;
}

const char *runtime_find(const char *name)
{
    const struct runtime *runtime = find(name);
    return runtime ? runtime->name : NULL;
}

const char *runtime_of_command(const char *command)
{
    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (text_is_among(command, runtime->commands))
            return runtime->name;
    return NULL;
}

const char *runtime_of_mapped_file(const char *path)
{
    const char *name = basename(path);
    for (const struct runtime *runtime = runtimes; runtime->name; runtime++)
        if (after_any(runtime->libraries, name))
            return runtime->name;
    /* The executable is mapped too, and keeps its name when the process changes its own. */
    return runtime_of_command(name);
}

/* UNKNOWN for what is no size, such as a percentage, which still follows the limit. */
static int64_t parse_size(const struct runtime *runtime, const char *text)
{
    static const char suffixes[] = "kmgt";
    char *end;
    if (!isxdigit((unsigned char)*text))
        return UNKNOWN;
    double size =
        runtime->number_base == 10 ? strtod(text, &end) : (double)strtoull(text, &end, 16);
    const char *suffix = *end ? strchr(suffixes, tolower((unsigned char)*end)) : NULL;
    size *= (double)(suffix ? KIB << 10 * (suffix - suffixes) : runtime->unit_bytes);
    end += suffix ? 1 + (tolower((unsigned char)end[1]) == 'b') : 0;
    bool ends = !*end || strchr(BLANKS "\"'", *end);
    return ends && size >= 1 && size < (double)NUMBER_MAX ? (int64_t)size : UNKNOWN;
}

static void take_option(const struct runtime *runtime, const char *option, int64_t *heap_bytes)
{
    const char *size = after_any(runtime->heap_options, option);
    if (size)
        *heap_bytes = parse_size(runtime, size);
}

static void take_variables(const struct runtime *runtime, const char *const *names,
                           struct word_block environment, int64_t *heap_bytes)
{
    for (; names && *names; names++) {
        const char *text = variables_find(environment.start, environment.length, *names);
        for (; text && *text; text += strcspn(text, BLANKS)) {
            text += strspn(text, BLANKS "\"'");
            take_option(runtime, text, heap_bytes);
        }
    }
}

static void take_arguments(const struct runtime *runtime, struct word_block arguments,
                           int64_t *heap_bytes)
{
    bool skip = true; /* the program's name, and later an option's value */
    for (size_t at = 0; at < arguments.length; at += strlen(arguments.start + at) + 1) {
        const char *word = arguments.start + at;
        if (!skip && (*word != '-' || text_is_among(word, runtime->last_options)))
            return;
        if (!skip)
            take_option(runtime, word, heap_bytes);
        skip = !skip && text_is_among(word, runtime->options_with_value);
    }
}

int64_t runtime_heap_bytes(const char *name, struct word_block arguments,
                           struct word_block environment)
{
    const struct runtime *runtime = find(name);
    int64_t heap_bytes = UNKNOWN;
    if (!runtime)
        return UNKNOWN;
    for (const char *const *variable = runtime->size_variables; variable && *variable; variable++) {
        const char *size = variables_find(environment.start, environment.length, *variable);
        if (size)
            heap_bytes = parse_size(runtime, size);
    }
    take_variables(runtime, runtime->before_arguments, environment, &heap_bytes);
    take_arguments(runtime, arguments, &heap_bytes);
    take_variables(runtime, runtime->after_arguments, environment, &heap_bytes);
    return heap_bytes;
}
