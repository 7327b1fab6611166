#include "daemon/reader/questions.h"

#include "lib/base/text.h"

static bool can_ask(void *context)
{
    const struct questions *questions = context;
    return reader_link_is_open(questions->link);
}

static bool ask_process(void *context, const struct question *question)
{
    const struct questions *questions = context;
    return reader_link_send(
        questions->link,
        json_pack("{ss sI sI sI ss sb sb sb}", "verb", "process", "id", (json_int_t)question->id,
                  "pid", (json_int_t)question->pid, "uid", (json_int_t)question->uid, "scheduler",
                  question->scheduler ? question->scheduler->name : "", "title", question->title,
                  "command_line", questions->config->command_lines, "before_exec",
                  question->before_exec));
}

static void ask_program(void *context, int64_t pid, int64_t uid)
{
    const struct questions *questions = context;
    reader_link_send(questions->link,
                     json_pack("{ss sI sI sI}", "verb", "program", "id", (json_int_t)pid, "pid",
                               (json_int_t)pid, "uid", (json_int_t)uid));
}

static void ask_labels(void *context, const struct label_question *question)
{
    const struct questions *questions = context;
    json_t *pids = json_array();
    for (size_t i = 0; i < question->count; i++)
        json_array_append_new(pids, json_integer(question->pids[i]));
    reader_link_send(questions->link,
                     json_pack("{ss si so sI}", "verb", "labels", "id", question->pids[0], "pids",
                               pids, "uid", (json_int_t)question->uid));
}

struct reader_calls questions_calls(struct questions *questions)
{
    return (struct reader_calls){questions, can_ask, ask_process, ask_program, ask_labels};
}

struct program_answer {
    int64_t id, error, heap_bytes, address_limit_bytes;
    char runtime[WORD_SIZE];
};

static void take_program(struct inquiry *inquiry, const json_t *reply)
{
    static const struct field fields[] = {
        NUMBER_FIELD(struct program_answer, id),
        NUMBER_FIELD(struct program_answer, error),
        NUMBER_FIELD(struct program_answer, heap_bytes),
        NUMBER_FIELD(struct program_answer, address_limit_bytes),
        TEXT_FIELD(struct program_answer, runtime),
    };
    static const struct shape shape = SHAPE(struct program_answer, fields);
    struct program_answer answer;
    struct error error;
    fields_init(&shape, &answer);
    if (fields_from_json(&shape, &answer, reply, &error) == 0 && !known(answer.error))
        inquiry_take_probe(inquiry, answer.id,
                           &(struct probe){*answer.runtime ? answer.runtime : NULL,
                                           answer.heap_bytes, answer.address_limit_bytes});
}

static void take_labels(struct inquiry *inquiry, const json_t *labels)
{
    for (size_t i = 0; i < json_array_size(labels); i++) {
        json_int_t pid;
        const char *command, *label;
        if (json_unpack(json_array_get(labels, i), "{sI ss ss}", "pid", &pid, "command", &command,
                        "label", &label) == 0)
            inquiry_take_label(inquiry, pid, command, label);
    }
}

void questions_take_answer(struct inquiry *inquiry, struct places *places, const json_t *reply)
{
    const char *verb = json_string_value(json_object_get(reply, "verb")) ?: "";
    if (text_equal(verb, "process"))
        places_take_reply(places, reply);
    else if (text_equal(verb, "program"))
        take_program(inquiry, reply);
    else if (text_equal(verb, "labels"))
        take_labels(inquiry, json_object_get(reply, "labels"));
}
