#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

enum { MAX_OPTIONS = 64 };

static const char shared_help[] =
    "\nEvery command also takes:\n"
    "      --socket PATH   the daemon's socket (or set JOBMEM_SOCKET)\n"
    "      --config FILE   the configuration (or set JOBMEM_CONFIG)\n"
    "  -h, --help          this text; jobmem(1) has more\n";

static const struct command *running;
static const char *socket_option, *config_option;
static char short_options[2 * MAX_OPTIONS];
static struct option long_options[MAX_OPTIONS] = {
    {"help", no_argument, NULL, 'h'},
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"config", required_argument, NULL, OPTION_CONFIG},
};
static struct error config_error;

int command_run(const struct command *command, int argc, char **argv)
{
    running = command;
    const char *letters = command->short_options ?: "";
    bool stop_at_argument = *letters == '+';
    snprintf(short_options, sizeof short_options, "%s:h%s", stop_at_argument ? "+" : "",
             letters + stop_at_argument);
    size_t count = 0;
    while (long_options[count].name)
        count++;
    for (const struct option *own = command->long_options; own && own->name; own++)
        long_options[count++] = *own;
    return command->run(argc, argv);
}

/* getopt_long has one answer for all these faults. `word` is the last that it has read to its end,
 * which is the wrong one only for a long option. */
__attribute__((noreturn)) static void fail_option(const char *word)
{
    size_t length = strcspn(word, "=");
    if (optopt >= OPTION_SOCKET || (isalnum(optopt) && strchr(short_options, optopt)))
        fail_usage("%.*s takes no value", (int)length, word);
    if (optopt)
        fail_usage("unknown option -%c", optopt);
    for (const struct option *option = long_options; option->name; option++)
        if (strncmp(option->name, word + strlen("--"), length - strlen("--")) == 0)
            fail_usage("%.*s is ambiguous: write more of its name", (int)length, word);
    fail_usage("unknown option %s", word);
}

int command_next_option(int argc, char **argv)
{
    for (;;) {
        int option = getopt_long(argc, argv, short_options, long_options, NULL);
        switch (option) {
        case OPTION_SOCKET:
            socket_option = optarg;
            break;
        case OPTION_CONFIG:
            config_option = optarg;
            break;
        case 'h':
            fputs(running->help, stdout);
            if (running->print_more_help)
                running->print_more_help();
            fputs(shared_help, stdout);
            command_exit(EXIT_OK);
        case ':':
            fail_usage("%s needs a value", argv[optind - 1]);
        case '?':
            fail_option(argv[optind - 1]);
        default:
            return option;
        }
    }
}

__attribute__((format(printf, 1, 0))) static void complain_with(const char *format,
                                                                va_list arguments)
{
    char raw[2048], clean[sizeof raw];
    vsnprintf(raw, sizeof raw, format, arguments);
    TEXT_SET(clean, raw);
    fflush(stdout);
    fprintf(stderr, "jobmem: %s\n", clean);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
}

void fail(enum exit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
    exit((int)status);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'jobmem %s%s--help'.\n", running ? running->name : "", running ? " " : "");
    exit(EXIT_USAGE);
}

void command_exit(int status)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_OK)
        fail(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    exit(status);
}

void fail_out_of_memory(void)
{
    fail(EXIT_FAILED, "out of memory");
}

void *allocated(void *pointer)
{
    if (!pointer)
        fail_out_of_memory();
    return pointer;
}

int64_t command_number(const char *option, const char *text, int64_t least, int64_t most)
{
    int64_t number = text_number(text);
    if (!known(number) || number < least || number > most)
        fail_usage("%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option,
                   least, most, text);
    return number;
}

static const char *option_or_variable(const char *option, const char *name)
{
    const char *value = option ?: getenv(name);
    return value && *value ? value : NULL;
}

const struct config *command_config(void)
{
    static struct config config;
    static bool loaded;
    if (!loaded) {
        loaded = true;
        config_init(&config);
        config_load(&config, option_or_variable(config_option, "JOBMEM_CONFIG"), &config_error);
    }
    return &config;
}

const char *command_config_error(void)
{
    command_config();
    return *config_error.text ? config_error.text : NULL;
}

const char *command_socket(void)
{
    const char *path = option_or_variable(socket_option, "JOBMEM_SOCKET");
    return path ?: command_config()->socket;
}
