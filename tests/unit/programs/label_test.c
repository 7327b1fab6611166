#include "lib/programs/label.h"

#include <string.h>

#include "lib/base/text.h"
#include "tests/unit/test.h"

/* A bar stands for the NUL after each word of `line`. */
static void check(const char *command, const char *line, const char *expected)
{
    char words[512], label[LABEL_SIZE];
    size_t length = strlen(line);
    memcpy(words, line, length + 1);
    for (size_t i = 0; i < length; i++)
        words[i] = (char)(words[i] == '|' ? '\0' : words[i]);
    if (label_needs_arguments(command))
        label_from_arguments(label, command, (struct word_block){words, length});
    else
        label_bare(label, command);
    ck_assert_msg(text_equal(label, expected), "%s gave '%s', not '%s'", line, label, expected);
}

TEST(a_label_has_the_script_module_class_or_subcommand)
{
    check("bwa", "bwa|mem|-t|4|g.fa|", "bwa mem");
    check("bwa-mem2.avx2", "/opt/bwa-mem2.avx2|mem|g.fa|", "bwa-mem2.avx2 mem");
    check("samtools", "/usr/bin/samtools|sort|-o|b.bam|", "samtools sort");
    check("python3", "python3|/home/a/train.py|--lr|3|", "python3 train.py");
    check("python3.11", "/env/bin/python3.11|-uB|-X|utf8|-Wignore|t.py|", "python3.11 t.py");
    check("python3", "python3|-u|-m|pkg.tool|x|", "python3 pkg.tool");
    check("python3", "python3|-umpkg|", "python3 pkg");
    check("java", "java|-Xmx4g|-Dkey=secret|-jar|/opt/Gatk.jar|Caller|", "java Gatk.jar");
    check("java", "java|-cp|a.jar:b.jar|--add-opens|x/y=z|org.x.Main|in|", "java Main");
    check("java", "java|-m|app/org.x.Main|", "java Main");
    check("java", "java|J.java|", "java J.java");
    check("R", "/usr/lib/R/bin/exec/R|--no-echo|--no-restore|--file=d/fit.R|--args|x|", "R fit.R");
    check("R", "R|-f|fit.R|", "R fit.R");
    check("Rscript", "Rscript|--vanilla|fit.R|x|", "Rscript fit.R");
    check("perl", "perl|-w|-I|lib|-MCarp|bin/vep.pl|", "perl vep.pl");
    check("bash", "/bin/bash|-euo|pipefail|./step.sh|x|", "bash step.sh");
    check("sh", "sh|--|step.sh|", "sh step.sh");
    check("julia", "julia|--project=.|-t|4|-O3|sim.jl|", "julia sim.jl");
    check("node", "node|--max-old-space-size=99|app.js|", "node app.js");
}

TEST(a_name_that_a_library_gave_or_the_kernel_cut_is_made_whole)
{
    check("pt_main_thread", "python|train.py|", "python train.py");
    check("pt_main_thread", "./solver|secret|", "pt_main_thread");
    check("a_rather_long_n", "./a_rather_long_name|secret|", "a_rather_long_name");
    check("a_rather_long_n", "/usr/bin/perl|-w|/x/a_rather_long_name.pl|", "a_rather_long_name.pl");
    check("train.py", "python3|./train.py|", "train.py");
}

TEST(no_other_argument_and_no_inline_code_gets_in)
{
    static const char *const lines[] = {
        "sshpass|secret|",
        "mysql|secret|",
        "grep|secret|file|",
        "git|-c|secret|",
        "git|https://u:secret@host/x|",
        "samtools|secret.bam|",
        "go.x|secret|",
        "salmon.exe|secret|",
        "python3|-c|secret|",
        "python3|-ucsecret|secret|",
        "python3|-|secret|",
        "python3|-X|secret|",
        "python3|--token|secret|x.py|",
        "python3|/dev/stdin|secret|",
        "bash|-c|secret|secret|",
        "bash|-ec|secret|",
        "bash|-s|secret|",
        "bash|+o|secret|x.sh|",
        "perl|-e|secret|",
        "perl|-lane|secret|",
        "perl|-i.bak|-pe|secret|",
        "ruby|-e|secret|",
        "php|-r|secret|",
        "node|-p|secret|",
        "node|--eval=1|secret|",
        "node|--title|secret|app.js|",
        "julia|-e|secret|",
        "Rscript|-e|secret|",
        "R|--no-echo|-e|secret|--file=secret|",
        "R|--args|--file=secret|",
        "R|secret|",
        "java|--password|secret|Main|",
        "java|@options|secret|",
        "java|--module=app/Main|secret|",
        "java|-cp|secret|",
        "python3|secret", /* cut short */
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char command[WORD_SIZE];
        text_clean(command, sizeof command, lines[i], strcspn(lines[i], "|"));
        check(command, lines[i], command);
    }
}

TEST(a_title_gives_nothing_away)
{
    check("python3", "python3 /run/secret|", "python3");
    check("python3", "worker /usr/bin/python3|secret|", "python3");
    check("python3", "worker|secret|", "python3");
    check("perl", "perl|||secret|", "perl");
    check("python3 --key=s", "python3 --key=secret|", "python3");
    check("gunicorn: maste", "gunicorn: master [secret]|", "gunicorn");
    check("token=secret", "token=secret|", "token");
    check(" secret", " secret|", "?");
}

TEST(a_label_is_clean_text)
{
    check("python3", "python3|a\033[2J.py|", "python3");
    check("python3", "python3|\xc3\xa9t\xc3\xa9\xff.py|", "python3 \xc3\xa9t\xc3\xa9?.py");
}
