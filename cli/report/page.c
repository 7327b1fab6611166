#include "cli/report/page.h"

#include "cli/render/html.h"
#include "cli/report/group_table.h"
#include "cli/report/words.h"

static const char legend[] =
    "<p class=\"keys\"><small><i class=\"bar-proven\"></i>proven unused"
    "<i class=\"bar-unused\"></i>other unused<i class=\"bar-rest\"></i>the rest of the request"
    "</small></p>\n";

static void print_bar(FILE *out, const struct group *group, double longest_gib_hours)
{
    const struct {
        const char *name;
        double gib_hours;
    } parts[] = {
        {"proven", group->proven.gib_hours},
        {"unused", group->unused.gib_hours - group->proven.gib_hours},
        {"rest", group->requested.gib_hours - group->unused.gib_hours},
    };
    fputs("<td class=\"bar\"><div>", out);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].gib_hours > 0)
            fprintf(out, "<i class=\"bar-%s\" style=\"width:%.1f%%\"></i>", parts[i].name,
                    100 * parts[i].gib_hours / longest_gib_hours);
    fputs("</div></td>", out);
}

static void print_table(FILE *out, const struct groups *groups, const char *columns)
{
    struct column_choice choice = table_choose(group_table(groups->by), columns);
    double longest_gib_hours = 0;
    LIST_EACH (group, &groups->list)
        if (group->requested.gib_hours > longest_gib_hours)
            longest_gib_hours = group->requested.gib_hours;

    fputs("<div class=\"groups\"><table>\n<tr>", out);
    html_print_cells(out, &choice, NULL);
    fputs("<th></th></tr>\n", out);
    LIST_EACH (group, &groups->list) {
        fputs("<tr>", out);
        html_print_cells(out, &choice, group);
        print_bar(out, group, longest_gib_hours);
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
    if (longest_gib_hours > 0)
        fputs(legend, out);
}

static void print_advice(FILE *out, const struct groups *groups)
{
    bool any = false;
    LIST_EACH (group, &groups->list) {
        struct phrase advice = group_advice(group, groups->by);
        if (!*advice.text)
            continue;
        if (!any)
            fputs("<h2>What to tell each</h2>\n<dl class=\"advice each\">\n", out);
        any = true;
        html_print_element(out, "dt", group_title(group, groups->by).text);
        html_print_element(out, "dd", advice.text);
        fputc('\n', out);
    }
    if (any)
        fputs("</dl>\n", out);
}

void report_print_page(FILE *out, const struct groups *groups, const char *columns,
                       const char *notes, const char *command)
{
    AUTO_STORY struct story story = report_story(groups);
    phrase_add(story_add_fact(&story, "Made with"), "%s", command);
    if (*notes)
        phrase_add(story_add_fact(&story, "Left out"), "%s", notes);
    struct phrase title = {0};
    phrase_add(&title, "Memory by %s", group_key_name(groups->by));
    html_print_opening(out, title.text, &story);
    html_print_element(out, "h2", title.text);
    print_table(out, groups, columns);
    print_advice(out, groups);
    fputs("<footer>", out);
    html_print_text(out, report_legend);
    fputs(" ", out);
    html_print_closing(out);
}
