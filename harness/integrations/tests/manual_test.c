/* The man page and the completion must keep up with --help. */
#include "harness/integrations/tests/installed.h"

#define MAN_PAGE PREFIX "/share/man/man1/dlshake.1"

TestSuite(manual, .init = enter_with_installed_copy, .fini = scratch_leave);

static GStrv lines_of(const char *line) {
    g_autoptr(Outcome) outcome = shell("%s", line);
    assert_status(outcome, 0);
    return g_strsplit(g_strchomp(outcome->out), "\n", 0);
}

static GStrv commands(void) {
    GStrv names = lines_of("dlshake --help | awk '/^  [a-z]/ { print $1 }'");
    cr_assert(g_strv_contains((const char *const *)names, "doctor"));
    return names;
}

static GStrv options_of(const char *command) {
    g_autofree char *line = g_strdup_printf(
        "dlshake %s --help | grep -E '^ {2,6}-' | cut -d= -f1 | grep -oE -e '--[a-z-]+'", command);
    return lines_of(line);
}

/* What bash offers for the last of these words, with a space on either side of each. */
static char *completions(const char *words) {
    g_autoptr(Outcome) outcome =
        shell("bash -c 'source \"$0\"; COMP_WORDS=(dlshake \"$@\"); COMP_CWORD=$#; "
              "_dlshake dlshake \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; "
              "printf \" %%s \" \"${COMPREPLY[*]}\"' " PREFIX
              "/share/bash-completion/completions/dlshake %s",
              words);
    cr_assert_str_empty(outcome->err);
    return g_steal_pointer(&outcome->out);
}

static void assert_offered(const char *offers, const char *word) {
    g_autofree char *whole = g_strdup_printf(" %s ", word);
    assert_contains(offers, whole);
}

Test(manual, the_man_page_has_every_command_and_option) {
    g_autoptr(Outcome) page = shell("groff -man -ww -Tascii -P-cbou -rLL=2000n " MAN_PAGE);
    assert_status(page, 0);
    cr_assert_str_empty(page->err);
    g_auto(GStrv) names = commands();
    for (char **command = names; *command; command++) {
        g_autofree char *heading = g_strdup_printf("\n   dlshake %s", *command);
        cr_assert(strstr(page->out, heading), "docs/dlshake.1 lacks the command %s", *command);
        g_auto(GStrv) options = options_of(*command);
        for (char **option = options; *option; option++) {
            g_autofree char *entry = g_strdup_printf("^ +(-., )?%s( |$)", *option);
            cr_assert(g_regex_match_simple(entry, page->out, G_REGEX_MULTILINE, 0),
                      "docs/dlshake.1 lacks %s %s", *command, *option);
        }
    }
}

Test(manual, the_completion_has_every_command_and_option) {
    g_autofree char *first_words = completions("''");
    g_auto(GStrv) names = commands();
    for (char **command = names; *command; command++) {
        assert_offered(first_words, *command);
        g_autofree char *words = g_strdup_printf("%s --", *command);
        g_autofree char *offers = completions(words);
        g_auto(GStrv) options = options_of(*command);
        for (char **option = options; *option; option++) assert_offered(offers, *option);
    }
}

Test(manual, the_completion_knows_values_and_where_the_target_starts) {
    static const char *const rows[][2] = {
        {"re", " replay report "},          {"run --tool t", " tsan "},
        {"run --fail-on = w", " warning "}, {"explain dead", " deadlock "},
        {"run -- ./host --ti", "  "},       {"replay pl", "  "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *offers = completions(rows[i][0]);
        cr_assert_str_eq(offers, rows[i][1], "%s: \"%s\"", rows[i][0], offers);
    }
}

Test(manual, schemas_and_docs_are_installed) {
    expect_line("cd " PREFIX "/share && ls dlshake/report.schema.json dlshake/scenario.schema.json "
                "dlshake/examples/zlib.yaml doc/dlshake/docs/ci.md",
                0, "ci.md");
}
