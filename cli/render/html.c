#include "cli/render/html.h"

#include <string.h>

#include "cli/moment.h"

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
    "dt,th,footer{color:var(--soft)}dd{margin:0}\n"
    ".advice{background:var(--panel);padding:.8rem 1rem;border-radius:.4rem}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th{font-size:.75rem}\n"
    "td,th{padding:.15rem 1.5rem .15rem 0;text-align:right;border-bottom:1px solid var(--rule)}\n"
    ".text{text-align:left}\n"
    "footer{font-size:.85rem;margin-top:2rem}\n"
    "svg{width:100%;height:auto}svg text{font-size:13px;fill:var(--soft)}\n"
    ".grid{stroke:var(--rule)}.needed{fill:var(--needed)}.cache{fill:var(--cache)}\n"
    ".gap{fill:var(--soft);opacity:.2}\n"
    ".limit,.kill,.inferred{fill:none;stroke-width:2}\n"
    ".limit{stroke:var(--limit);stroke-dasharray:6 4}.kill{stroke:var(--kill);stroke-width:3}\n"
    ".inferred{stroke:var(--inferred);stroke-dasharray:2 2}\n"
    ".slice rect{fill:var(--ink);opacity:0}.slice:hover rect{opacity:.5}\n"
    ".slice text{display:none;fill:var(--ink);white-space:pre}.slice:hover text{display:block}\n"
    "</style>\n";

void html_print_text(FILE *out, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

/* `opening` is the tag's name and attributes. */
static void print_element(FILE *out, const char *opening, const char *text)
{
    fprintf(out, "<%s>", opening);
    html_print_text(out, text);
    fprintf(out, "</%.*s>", (int)strcspn(opening, " "), opening);
}

static void print_detail(FILE *out, const struct detail *detail)
{
    struct column_choice choice = table_choose(detail->table, detail->columns);
    print_element(out, "h2", detail->title);
    fputs("\n<table>\n<tr>", out);
    for (size_t i = 0; i < choice.count; i++)
        print_element(out, column_is_text(choice.columns[i]) ? "th class=\"text\"" : "th",
                      choice.columns[i]->name);
    for (size_t row = 0; row < detail->count; row++) {
        fputs("</tr>\n<tr>", out);
        const void *data = (const char *)detail->rows + row * detail->table->row_bytes;
        for (size_t i = 0; i < choice.count; i++)
            print_element(out, column_is_text(choice.columns[i]) ? "td class=\"text\"" : "td",
                          column_text(choice.columns[i], &(struct table_options){0}, data).text);
    }
    fputs("</tr>\n</table>\n", out);
}

static void print_opening(FILE *out, const char *title, const struct story *story)
{
    fputs(head, out);
    print_element(out, "title", title);
    fputs("\n</head>\n<body>\n", out);
    print_element(out, story->alarming ? "h1 class=\"alarm\"" : "h1", story->headline.text);
    fputs("\n<dl>\n", out);
    LIST_EACH (fact, &story->facts) {
        print_element(out, "dt", fact->label.text);
        print_element(out, "dd", fact->body.text);
        fputc('\n', out);
    }
    fputs("</dl>\n", out);
}

void html_print_summary(FILE *out, const struct story *story, const struct detail *detail)
{
    print_opening(out, story->headline.text, story);
    print_element(out, "p class=\"advice\"", story->advice.text);
    print_detail(out, detail);
    fputs("<footer>Made by jobmem " JOBMEM_VERSION ".</footer>\n</body>\n</html>\n", out);
}

void html_print_page(FILE *out, const struct execution *execution, const struct story *story)
{
    const struct record *record = execution_worst(execution);
    struct phrase title = {0};
    phrase_job(&title, record);
    print_opening(out, title.text, story);
    if (record->curve.count)
        html_print_chart(out, record);
    print_element(out, "p class=\"advice\"", story->advice.text);

    struct details details = details_of(execution);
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
    fputs(". Made by jobmem " JOBMEM_VERSION ".</footer>\n</body>\n</html>\n", out);
}
