/* A step's value against what the scenario expects. */
#include "harness/driver/driver.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum ordering { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
enum { SHOWN_MAX = 256 };

static const struct {
    const char *phrase;
    unsigned accepts;
} relations[RELATION_COUNT] = {
    [RELATION_EQUALS] = {"", EQUAL},
    [RELATION_NOT_EQUALS] = {"anything but ", LESS | GREATER | UNORDERED},
    [RELATION_LESS_THAN] = {"less than ", LESS},
    [RELATION_AT_MOST] = {"at most ", LESS | EQUAL},
    [RELATION_GREATER_THAN] = {"more than ", GREATER},
    [RELATION_AT_LEAST] = {"at least ", GREATER | EQUAL},
    [RELATION_CONTAINS] = {"text that contains ", EQUAL},
    [RELATION_MATCHES] = {"text that matches ", EQUAL},
};

static enum ordering order_text(enum relation relation, const char *found, const char *wanted) {
    if (!found || !wanted) return found == wanted ? EQUAL : UNORDERED;
    bool same = relation == RELATION_CONTAINS  ? strstr(found, wanted) != NULL
                : relation == RELATION_MATCHES ? fnmatch(wanted, found, 0) == 0
                                               : strcmp(found, wanted) == 0;
    return same ? EQUAL : UNORDERED;
}

static enum ordering order_reals(double found, double wanted, double tolerance) {
    if (found >= wanted - tolerance && found <= wanted + tolerance) return EQUAL;
    return found < wanted ? LESS : found > wanted ? GREATER : UNORDERED;
}

static enum ordering order(const struct step *step, enum relation relation, union value found,
                           union value wanted) {
    if (step->type == TYPE_STRING) return order_text(relation, found.pointer, wanted.pointer);
    if (type_is_real(step->type)) return order_reals(found.real, wanted.real, step->real);
    if (found.integer == wanted.integer) return EQUAL;
    if (type_is_signed(step->type)) return found.integer < wanted.integer ? LESS : GREATER;
    return (uint64_t)found.integer < (uint64_t)wanted.integer ? LESS : GREATER;
}

static const char *show(char text[SHOWN_MAX], enum value_type type, union value value) {
    if ((type == TYPE_STRING || type == TYPE_POINTER) && !value.pointer) return "null";
    if (type == TYPE_STRING)
        snprintf(text, SHOWN_MAX, "\"%.200s\"", (const char *)value.pointer);
    else if (type == TYPE_POINTER)
        snprintf(text, SHOWN_MAX, "%p", value.pointer);
    else if (type_is_real(type))
        snprintf(text, SHOWN_MAX, "%.*g", type == TYPE_FLOAT ? 9 : 17, value.real);
    else
        snprintf(text, SHOWN_MAX, type_is_signed(type) ? "%lld" : "%llu", (long long)value.integer);
    return text;
}

/* A saved string is compared by its copy, since the library that held it may be gone. */
static union value prefer_copy(const struct step *step, uint32_t index, union value value) {
    const struct operand *operand = &program.operands[index];
    char *copy = operand->kind == OPERAND_SAVED ? program.slots[operand->slot].copy : NULL;
    return step->type == TYPE_STRING && copy ? (union value){.pointer = copy} : value;
}

bool compare(struct place place, union value value) {
    const struct step *step = place.step;
    if (step->kind == STEP_CHECK) value = prefer_copy(step, step->subject, value);
    for (uint32_t i = step->comparisons; i; i = program.operands[i].next) {
        enum relation relation = program.operands[i].relation;
        union value wanted = prefer_copy(step, i, evaluate(place, i));
        if (relations[relation].accepts & order(step, relation, value, wanted)) continue;
        char found_text[SHOWN_MAX], wanted_text[SHOWN_MAX];
        mismatch(place, NULL, "%s gave %s; expected %s%s", text_at(step->title),
                 show(found_text, step->type, value), relations[relation].phrase,
                 show(wanted_text, step->type, wanted));
        return false;
    }
    return true;
}
