/* From operands to values, and from values to memory and slots. */
#include "harness/driver/driver.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "a narrow integer is taken to be the first bytes of a wide one");

union value value_load(const void *address, enum value_type type) {
    if (type == TYPE_FLOAT) {
        float narrow;
        memcpy(&narrow, address, sizeof narrow);
        return (union value){.real = narrow};
    }
    uint64_t bits = 0, sign = (uint64_t)type_is_signed(type) << (8 * type_size(type) - 1);
    memcpy(&bits, address, type_size(type));
    return (union value){.integer = (int64_t)((bits ^ sign) - sign)};
}

void value_store(void *address, enum value_type type, union value value) {
    if (type == TYPE_FLOAT) {
        float narrow = (float)value.real;
        memcpy(address, &narrow, sizeof narrow);
    } else {
        memcpy(address, &value, type_size(type));
    }
}

void save_value(uint32_t index, enum value_type type, union value value) {
    if (!index) return;
    struct slot *slot = &program.slots[index];
    slot->value = value;
    slot->valid = true;
    free(slot->copy);
    slot->copy = type == TYPE_STRING && value.pointer ? strdup(value.pointer) : NULL;
}

/* Callers may pass it any arguments, and take it for a void function. */
static long do_nothing(void) { return 0; }

static union value fill_memory(struct place place, uint32_t index) {
    const struct operand *operand = &program.operands[index];
    char *memory = program.memory[index];
    memcpy(memory, text_at(operand->text), operand->filled);
    memset(memory + operand->filled, 0, operand->size - operand->filled);
    char *element = memory;
    for (uint32_t i = operand->items; i; i = program.operands[i].next) {
        value_store(element, operand->element, evaluate(place, i));
        element += type_size(operand->element);
    }
    union value address = {.pointer = memory};
    save_value(operand->address, TYPE_POINTER, address);
    return address;
}

union value evaluate(struct place place, uint32_t index) {
    const struct operand *operand = &program.operands[index];
    switch (operand->kind) {
    case OPERAND_TEXT:
        return (union value){.pointer = program.text + operand->text};
    case OPERAND_SAVED:
        return program.slots[operand->slot].value;
    case OPERAND_SYMBOL:
        return (union value){.pointer = find_symbol(place, operand->slot, text_at(operand->text))};
    case OPERAND_CALLBACK:
        return (union value){.pointer = (void *)do_nothing};
    case OPERAND_MEMORY:
        return fill_memory(place, index);
    default:
        return operand->constant;
    }
}

bool operands_valid(uint32_t first) {
    for (uint32_t i = first; i; i = program.operands[i].next) {
        const struct operand *operand = &program.operands[i];
        if (operand->kind == OPERAND_SAVED && !program.slots[operand->slot].valid) return false;
        if (!operands_valid(operand->items)) return false;
    }
    return true;
}

void collect_outputs(uint32_t first) {
    for (uint32_t i = first; i; i = program.operands[i].next) {
        const struct operand *operand = &program.operands[i];
        if (operand->kind != OPERAND_MEMORY) continue;
        if (operand->slot)
            save_value(operand->slot, operand->element,
                       value_load(program.memory[i], operand->element));
        collect_outputs(operand->items);
    }
}

void discard_outputs(uint32_t first) {
    for (uint32_t i = first; i; i = program.operands[i].next) {
        const struct operand *operand = &program.operands[i];
        if (operand->kind != OPERAND_MEMORY) continue;
        if (operand->slot) program.slots[operand->slot].valid = false;
        if (operand->address) program.slots[operand->address].valid = false;
        discard_outputs(operand->items);
    }
}
