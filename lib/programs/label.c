#include "lib/programs/label.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

enum {
    KERNEL_NAME_LENGTH = 15,
    /* A class path can be long. What lies further on is not looked at. */
    MOST_ARGUMENT_BYTES = 128 << 10,
};

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* How to get past an interpreter's options to its script. An option that is not here ends the
 * search, and that includes all that bring inline code. Lists of words are separated by spaces. */
struct syntax {
    const char *names;         /* a version may follow each */
    char flags[24];            /* letters that take no value, */
    char valued[8];            /* that take the rest of the word or else the next, */
    char attached[8];          /* that take the rest of the word, if any, */
    char naming[8];            /* and whose value is what runs */
    const char *long_flags;    /* whole words that take no value, */
    const char *long_valued;   /* and that take the next */
    const char *long_naming;   /* its value follows an equals sign */
    bool skips_assignments;    /* --NAME=VALUE is passed over, unless it is inline code */
    bool has_no_script_itself; /* only an option names it */
};

static const struct syntax syntaxes[] = {
    {"python pypy", .flags = "bBdEiIOPqRsSuvx", .valued = "WX", .naming = "m",
     .long_valued = "--check-hash-based-pycs"},
    {"bash sh dash ksh zsh", .flags = "aefhlnuvxBCEHPT", .valued = "oO",
     .long_flags = "--login --noprofile --norc --posix", .long_valued = "--rcfile --init-file"},
    {"csh tcsh", .flags = "efvxVX"},
    {"perl", .flags = "alnpstTuUwWX", .valued = "I", .attached = "imM"},
    {"ruby", .flags = "adlnpsvw", .valued = "Ir", .attached = "W", .long_flags = "--jit --yjit"},
    {.names = "lua luajit tclsh php dotnet"},
    {"node nodejs", .valued = "r", .long_flags = "--expose-gc --no-warnings --enable-source-maps",
     .long_valued = "--require --import", .skips_assignments = true},
    {"julia", .flags = "iq", .valued = "CJLpt", .attached = "gO", .long_flags = "--project --quiet",
     .long_valued = "--threads --procs --sysimage", .skips_assignments = true},
    {"octave octave-cli", .flags = "fqHW", .valued = "p",
     .long_flags = "--no-gui --norc --quiet --silent", .long_valued = "--path"},
    {"Rscript", .long_flags = "--vanilla --verbose --no-save --no-restore",
     .skips_assignments = true},
    {"R", .flags = "qs", .naming = "f",
     .long_flags = "--no-echo --slave --no-restore --restore --no-save --save --vanilla --quiet "
                   "--silent --no-readline --no-environ --no-site-file --no-init-file --verbose",
     .long_naming = "--file", .skips_assignments = true, .has_no_script_itself = true},
};

static const char inline_code_options[] = "--eval --print --run";

/* The first argument of each is a subcommand or an option, and never a file or a secret. */
static const char tools_with_subcommands[] =
    "apptainer bamtools bcftools bedtools borg bwa bwa-mem2 cargo cellranger conda delly diamond "
    "foldseek gatk git gmx gmx_d gmx_mpi gmx_mpi_d go jellyfish kallisto mamba mash meryl "
    "micromamba mmseqs nextflow ollama picard pip podman qiime rclone restic salmon sambamba "
    "samtools seqkit seqtk singularity sourmash spack uv vg";

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (size_t span; list && *list; list += span + (list[span] == ' ')) {
        span = strcspn(list, " ");
        if (span == length && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

static bool has_word(const char *list, const char *word)
{
    return is_listed(list, word, strlen(word));
}

static const struct syntax *syntax_of(const char *name)
{
    size_t length = strlen(name);
    while (length && strchr(DIGITS ".", name[length - 1]))
        length--;
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        if (is_listed(syntaxes[i].names, name, length))
            return &syntaxes[i];
    return NULL;
}

/* A build for one processor has a suffix, as in bwa-mem2.avx2. With any other, as in go.x,
 * it is the user's own program, whose first argument can be anything. */
static bool takes_subcommand(const char *name)
{
    size_t length = strcspn(name, ".");
    const char *suffix = name + length;
    return (!*suffix || text_after(suffix, ".avx") || text_after(suffix, ".sse")) &&
           is_listed(tools_with_subcommands, name, length);
}

static bool is_known_command(const char *name)
{
    return text_equal(name, "java") || syntax_of(name) || takes_subcommand(name);
}

/* NULL past the last word, and at one that was cut short or blanked out. */
static const char *next_word(struct word_block *words)
{
    const char *word = words->start, *end = memchr(word, '\0', words->length);
    if (!end || end == word)
        return NULL;
    words->length -= (size_t)(end + 1 - word);
    words->start = end + 1;
    return word;
}

/* The last part of a path; NULL if the word could be a title, an address or a stream instead. */
static const char *file_name_of(const char *word)
{
    if (!word || strpbrk(word, " \t\n:=") || text_after(word, "/dev/fd/") ||
        text_after(word, "/dev/std") || text_after(word, "/proc/"))
        return NULL;
    const char *name = basename(word);
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at < 0x80 && !strchr(LETTERS DIGITS "._+-", *at))
            return NULL;
    return *name && *name != '-' ? name : NULL;
}

/* These two say whether the search goes on past the option. It may also end with a `script`. */
static bool pass_letters(const struct syntax *syntax, const char *letters, struct word_block *words,
                         const char **script)
{
    const char *at = letters + strspn(letters, syntax->flags);
    if (!*at)
        return at != letters;
    if (strchr(syntax->naming, *at)) {
        *script = at[1] ? at + 1 : next_word(words);
        return false;
    }
    return strchr(syntax->attached, *at) ||
           (strchr(syntax->valued, *at) && (at[1] || next_word(words)));
}

static bool pass_long_option(const struct syntax *syntax, const char *word,
                             struct word_block *words, const char **script)
{
    size_t length = strcspn(word, "=");
    if (!word[length])
        return has_word(syntax->long_flags, word) ||
               (has_word(syntax->long_valued, word) && next_word(words));
    if (is_listed(syntax->long_naming, word, length)) {
        *script = word + length + 1;
        return false;
    }
    return syntax->skips_assignments && !is_listed(inline_code_options, word, length);
}

static const char *find_script(const struct syntax *syntax, struct word_block words)
{
    const char *word, *script = NULL;
    while ((word = next_word(&words)) && *word == '-' && !text_equal(word, "--"))
        if (word[1] == '-' ? !pass_long_option(syntax, word, &words, &script)
                           : !pass_letters(syntax, word + 1, &words, &script))
            return file_name_of(script);
    if (word && *word == '-')
        word = next_word(&words);
    return word && *word != '+' && !syntax->has_no_script_itself ? file_name_of(word) : NULL;
}

static bool is_whole_java_option(const char *word)
{
    static const char *const beginnings[] = {"-D",   "-X",       "-ea",         "-da",
                                             "-esa", "-verbose", "-javaagent:", "-agent"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (text_after(word, beginnings[i]))
            return true;
    return has_word("-server -client -d64 -showversion -enableassertions --enable-preview", word) ||
           (text_after(word, "--") && strchr(word, '=') && !text_after(word, "--module="));
}

/* A jar, a source file, or the main class without its package. */
static const char *find_java_main(struct word_block words)
{
    static const char valued[] = "-cp -classpath --class-path -p --module-path --add-modules "
                                 "--add-opens --add-exports --add-reads";
    const char *word;
    while ((word = next_word(&words)) &&
           (is_whole_java_option(word) || (has_word(valued, word) && next_word(&words))))
        continue;
    if (word && has_word("-jar -m --module", word))
        word = next_word(&words);
    const char *name = word && *word != '-' && *word != '@' ? file_name_of(word) : NULL;
    if (!name || text_ends_with(name, ".jar") || text_ends_with(name, ".java"))
        return name;
    return file_name_of(strrchr(name, '.') ? strrchr(name, '.') + 1 : name);
}

static const char *find_subcommand(struct word_block words)
{
    enum { LONGEST = 32 };
    const char *word = next_word(&words);
    size_t length = word && strchr(LETTERS, *word) ? strspn(word, LETTERS DIGITS "_-") : 0;
    return length && length <= LONGEST && !word[length] ? word : NULL;
}

void label_bare(char label[LABEL_SIZE], const char *command)
{
    /* A process that sets its title can put its arguments into its name. */
    size_t length = strcspn(command, " =");
    while (length && command[length - 1] == ':')
        length--;
    text_clean(label, LABEL_SIZE, length ? command : "?", length ? length : 1);
}

bool label_is_thread_name(const char *command)
{
    return has_word("pt_main_thread pt_data_worker pt_elastic MainThread node-MainThread", command);
}

bool label_needs_arguments(const char *command)
{
    return is_known_command(command) || label_is_thread_name(command) ||
           strlen(command) == KERNEL_NAME_LENGTH;
}

/* The kernel cuts a name short. The whole is the first word, or that of a script follows its
 * interpreter and at most one option. */
static const char *find_whole_name(const char *command, struct word_block words)
{
    for (int i = 0; i < 3 && strlen(command) == KERNEL_NAME_LENGTH; i++) {
        const char *name = file_name_of(next_word(&words));
        if (name && text_after(name, command))
            return name;
    }
    return NULL;
}

void label_from_arguments(char label[LABEL_SIZE], const char *command, struct word_block arguments)
{
    struct word_block rest = arguments;
    const char *name = file_name_of(next_word(&rest)), *detail = NULL;
    /* If the first word is not this command, it has been overwritten and so may the rest be. */
    if (!name || !is_known_command(name) ||
        !(text_after(name, command) || label_is_thread_name(command)))
        name = find_whole_name(command, arguments);
    else if (text_equal(name, "java"))
        detail = find_java_main(rest);
    else
        detail = syntax_of(name) ? find_script(syntax_of(name), rest) : find_subcommand(rest);

    char text[2 * LABEL_SIZE];
    snprintf(text, sizeof text, "%s%s%s", name ? name : "", detail ? " " : "",
             detail ? detail : "");
    if (name)
        text_clean(label, LABEL_SIZE, text, SIZE_MAX);
    else
        label_bare(label, command);
}

int label_read(char label[LABEL_SIZE], int dir_fd, const char *command)
{
    AUTO_CLOSE int fd = openat(dir_fd, "cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    AUTO_FREE char *text = malloc(MOST_ARGUMENT_BYTES + 1);
    if (!text)
        return -ENOMEM;
    ssize_t length = read(fd, text, MOST_ARGUMENT_BYTES);
    if (length <= 0)
        return length ? -errno : -ENODATA;
    text[length] = '\0';
    label_from_arguments(label, command, (struct word_block){text, (size_t)length});
    return 0;
}
