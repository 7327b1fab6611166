#include "cli/render/html.h"

#include <string.h>

#include "cli/base/moment.h"
#include "cli/render/gpu_stack.h"
#include "cli/render/job_stack.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2530;--soft:#5b6775;--rule:#dde2e8;--paper:#fff;"
    "--panel:#f2f6fa;--needed:#2b6cb0;--cache:#bcd9ee;--limit:#b7791f;--kill:#c53030;"
    "--inferred:#805ad5}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e9ef;--soft:#9aa7b5;--rule:#333d49;"
    "--paper:#151a21;--panel:#1e2630;--needed:#5a9fe0;--cache:#2d4a63;--limit:#e0ac4f;"
    "--kill:#f47171;--inferred:#b794f4}}\n"
    "body{font:16px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:60rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}\n"
    "h1{font-size:1.4rem;line-height:1.3;border-left:.3rem solid "
    "var(--needed);padding-left:.8rem}\n"
    "h1.alarm{border-color:var(--kill)}\n"
    "h2{font-size:1rem;margin:1.6rem 0 .3rem}\n"
    "dl{display:grid;grid-template-columns:max-content 1fr;gap:.2rem 1.2rem}\n"
    "dt,th,small,footer{color:var(--soft)}dd{margin:0}\n"
    ".advice{background:var(--panel);padding:.8rem 1rem;border-radius:.4rem}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th{font-size:.75rem}\n"
    "td,th{padding:.15rem 1.5rem .15rem 0;text-align:right;border-bottom:1px solid var(--rule)}\n"
    ".text{text-align:left}\n"
    "footer{font-size:.85rem;margin-top:2rem}\n"
    "svg{width:100%;height:auto}svg text{font-size:13px;fill:var(--soft)}\n"
    ".grid{stroke:var(--rule)}.cache{fill:var(--cache)}\n"
    ".layer0{fill:var(--needed)}.layer1{fill:#e69f00}.layer2{fill:#009e73}.layer3{fill:#cc79a7}"
    ".layer4{fill:#d8cb3a}.layer5{fill:#d55e00}.layer6{fill:#7e62c9}.layer7{fill:#8c6d46}"
    ".layer8{fill:#a3acb7}.layer9{fill:#66707c}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:0 1.4rem;list-style:none;margin:0 0 0 8.75%;"
    "padding:0;font-size:.85rem}\n"
    ".legend svg{width:16px;height:12px;margin-right:.4rem}\n"
    "svg .name{fill:#111;stroke:#fff;stroke-width:3;paint-order:stroke;text-anchor:middle}\n"
    ".gap{fill:var(--soft);opacity:.2}\n"
    ".limit,.kill,.inferred{fill:none;stroke-width:2}\n"
    ".limit{stroke:var(--limit);stroke-dasharray:6 4}.kill{stroke:var(--kill);stroke-width:3}\n"
    ".inferred{stroke:var(--inferred);stroke-dasharray:2 2}\n"
    ".slice rect{fill:var(--ink);opacity:0}.slice:hover rect{opacity:.5}\n"
    ".slice text{display:none;fill:var(--ink);white-space:pre}.slice:hover text{display:block}\n"
    ".groups{overflow-x:auto}.groups table{width:100%}.groups td,.groups th{padding-right:1rem;"
    "white-space:nowrap}.groups td.text{white-space:normal;min-width:7rem}\n"
    ".bar{width:20%;min-width:5rem}.bar div{display:flex}.bar i,.keys i{height:.7rem}\n"
    ".keys i{display:inline-block;width:1rem;margin:0 .4rem 0 1.2rem}.keys{text-align:right}\n"
    ".bar-proven{background:#d55e00}.bar-unused{background:#a3acb7}"
    ".bar-rest{background:var(--needed)}\n"
    ".each{grid-template-columns:fit-content(25%) 1fr;row-gap:.7rem}\n"
    "</style>\n";

void html_print_element(FILE *out, const char *opening, const char *text)
{
    fprintf(out, "<%s>", opening);
    html_print_text(out, text);
    fprintf(out, "</%.*s>", (int)strcspn(opening, " "), opening);
}

void html_print_cells(FILE *out, const struct column_choice *choice, const void *row)
{
    for (size_t i = 0; i < choice->count; i++) {
        const struct column *column = choice->columns[i];
        if (row)
            html_print_element(out, column_is_text(column) ? "td class=\"text\"" : "td",
                               column_text(column, &(struct table_options){0}, row).text);
        else
            html_print_element(out, column_is_text(column) ? "th class=\"text\"" : "th",
                               column->name);
    }
}

static void print_detail(FILE *out, const struct detail *detail)
{
    struct column_choice choice = table_choose(detail->table, detail->columns);
    html_print_element(out, "h2", detail->title);
    fputs("\n<table>\n<tr>", out);
    html_print_cells(out, &choice, NULL);
    for (size_t row = 0; row < detail->count; row++) {
        fputs("</tr>\n<tr>", out);
        html_print_cells(out, &choice, (const char *)detail->rows + row * detail->table->row_bytes);
    }
    fputs("</tr>\n</table>\n", out);
    struct cell footnote = detail_footnote(detail);
    if (*footnote.text)
        html_print_element(out, "small", footnote.text);
}

void html_print_opening(FILE *out, const char *title, const struct story *story)
{
    fputs(head, out);
    html_print_element(out, "title", title);
    fputs("\n</head>\n<body>\n", out);
    html_print_element(out, story->alarming ? "h1 class=\"alarm\"" : "h1", story->headline.text);
    fputs("\n<dl>\n", out);
    LIST_EACH (fact, &story->facts) {
        html_print_element(out, "dt", fact->label.text);
        html_print_element(out, "dd", fact->body.text);
        fputc('\n', out);
    }
    fputs("</dl>\n", out);
}

void html_print_closing(FILE *out)
{
    fputs("Made by jobmem " JOBMEM_VERSION ".</footer>\n</body>\n</html>\n", out);
}

void html_print_summary(FILE *out, const struct story *story, const struct detail *detail)
{
    html_print_opening(out, story->headline.text, story);
    html_print_element(out, "p class=\"advice\"", story->advice.text);
    print_detail(out, detail);
    fputs("<footer>", out);
    html_print_closing(out);
}

void html_print_node_page(FILE *out, const char *host, const struct story *story,
                          const struct stack *stack)
{
    html_print_opening(out, host, story);
    html_print_stack(out, stack);
    fputs("<footer>Each stretch of the chart shows its moment with the least memory available. "
          "Cache that can be dropped counts as available. Times are ",
          out);
    html_print_text(out, moment_text(stack->start_ms, "%Z").text);
    fputs(". ", out);
    html_print_closing(out);
}

static void print_gpu_charts(FILE *out, const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    LIST_EACH (gpu, &record->gpus) {
        AUTO_STACK struct stack stack = gpu_stack(record, gpu);
        if (stack.layer_count)
            html_print_element(out, "h2",
                               gpu_stack_title(record, gpu, execution->nodes.count > 1).text);
        html_print_stack(out, &stack);
    }
}

void html_print_page(FILE *out, const struct execution *execution, const struct story *story)
{
    const struct record *record = execution_worst(execution);
    struct phrase title = {0};
    phrase_job(&title, record);
    html_print_opening(out, title.text, story);
    AUTO_STACK struct stack stack = job_stack(record);
    html_print_stack(out, &stack);
    html_print_element(out, "p class=\"advice\"", story->advice.text);
    print_gpu_charts(out, execution);

    struct details details = details_of(execution, DETAILS_LONG);
    for (size_t i = 0; i < DETAIL_COUNT; i++)
        if (details.tables[i].count)
            print_detail(out, &details.tables[i]);
    details_free(&details);

    fputs("<footer>", out);
    if (execution->nodes.count > 1) {
        fputs("The chart, steps and processes are those of the worst node, ", out);
        html_print_text(out, record->host);
        fputs(". ", out);
    }
    fputs("Needed is memory that cannot be dropped; cache can be. Times are ", out);
    html_print_text(out, moment_text(record->start_ms, "%Z").text);
    fputs(". ", out);
    html_print_closing(out);
}
