#include "harness/driver/driver.h"

#include <stdio.h>
#include <stdlib.h>

struct program program;

static void *read_array(FILE *file, size_t count, size_t size) {
    void *array = calloc(count, size);
    if (array && fread(array, size, count, file) == count) return array;
    free(array);
    return NULL;
}

static bool read_parts(FILE *file) {
    struct program_header *header = &program.header;
    if (fread(header, sizeof *header, 1, file) != 1 || header->magic != PROGRAM_MAGIC) return false;
    program.steps = read_array(file, header->steps, sizeof *program.steps);
    program.operands = read_array(file, header->operands, sizeof *program.operands);
    program.text = read_array(file, header->text_size, 1);
    return program.steps && program.operands && program.text;
}

/* Each buffer is a block of its own, so that a memory checker sees a write beyond it. */
static bool allocate(void) {
    program.slots = calloc(program.header.slots, sizeof *program.slots);
    program.memory = calloc(program.header.operands, sizeof *program.memory);
    if (!program.slots || !program.memory) return false;
    for (uint32_t i = 0; i < program.header.operands; i++) {
        const struct operand *operand = &program.operands[i];
        if (operand->kind != OPERAND_MEMORY) continue;
        program.memory[i] = malloc(operand->size ? operand->size : 1);
        if (!program.memory[i]) return false;
    }
    return true;
}

bool program_read(const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    bool whole = read_parts(file);
    fclose(file);
    return whole && allocate();
}
