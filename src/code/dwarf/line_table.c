#include "code/dwarf/line_table.h"

#include <dwarf.h>

#include "base/search.h"

struct line_machine {
    struct pk_line_table *table;
    struct pk_cursor in;
    uint64_t lowest;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct pk_bytes operand_counts;

    uint64_t address;
    uint32_t line, discriminator, column;
    size_t first_row; /* Of the open sequence. */
};

static struct pk_error *read_header(struct line_machine *machine, struct pk_cursor in) {
    uint64_t length = pk_read_u32(&in);
    const bool is_64_bit = length == UINT32_MAX;
    if (is_64_bit)
        length = pk_read_u64(&in);
    machine->in = pk_read_part(&in, length);
    const uint16_t version = pk_read_u16(&machine->in);
    if (version >= 5)
        pk_read_u16(&machine->in);
    struct pk_cursor header = pk_read_part(&machine->in, is_64_bit ? pk_read_u64(&machine->in)
                                                                   : pk_read_u32(&machine->in));
    machine->instruction_size = pk_read_u8(&header);
    pk_read_bytes(&header, version >= 4 ? 2 : 1);
    machine->line_base = (int8_t)pk_read_u8(&header);
    machine->line_range = pk_read_u8(&header);
    machine->opcode_base = pk_read_u8(&header);
    machine->operand_counts = pk_read_bytes(&header, machine->opcode_base - UINT64_C(1));
    if (header.failed || !machine->line_range || version < 2 || version > 5)
        return pk_error_damaged(pk_in_file(in.path), "a line program has a bad header");
    return NULL;
}

static struct pk_error *add_row(struct line_machine *machine) {
    const struct pk_pair row = {machine->address,
                                (uint64_t)machine->line << 32 | machine->discriminator};
    machine->discriminator = 0;
    if (machine->table->has_columns)
        PK_TRY(pk_vector_push(&machine->table->columns, machine->column));
    return pk_vector_push(&machine->table->rows, row);
}

static struct pk_error *end_sequence(struct line_machine *machine) {
    struct pk_line_table *const table = machine->table;
    struct pk_line_sequence sequence = {.end = machine->address,
                                        .first_row = machine->first_row,
                                        .row_count = table->rows.count - machine->first_row};
    sequence.start = sequence.row_count ? table->rows.items[sequence.first_row].key : sequence.end;
    if (sequence.start >= machine->lowest && sequence.start < sequence.end) {
        PK_TRY(pk_vector_push(&table->by_address,
                              (struct pk_pair){sequence.start, table->sequences.count}));
        PK_TRY(pk_vector_push(&table->sequences, sequence));
        machine->first_row = table->rows.count;
    }
    table->rows.count = machine->first_row;
    table->columns.count = table->has_columns ? table->rows.count : 0;
    machine->address = machine->discriminator = machine->column = 0;
    machine->line = 1;
    return NULL;
}

static struct pk_error *run_extended(struct line_machine *machine) {
    struct pk_cursor in = pk_read_part(&machine->in, pk_read_uleb128(&machine->in));
    const uint8_t opcode = pk_read_u8(&in);
    if (opcode == DW_LNE_set_address)
        machine->address = pk_cursor_left(&in) == 4 ? pk_read_u32(&in) : pk_read_u64(&in);
    else if (opcode == DW_LNE_set_discriminator)
        machine->discriminator = (uint32_t)pk_read_uleb128(&in);
    return opcode == DW_LNE_end_sequence ? end_sequence(machine) : NULL;
}

static void advance(struct line_machine *machine, uint64_t instructions) {
    machine->address += instructions * machine->instruction_size;
}

static struct pk_error *run_opcode(struct line_machine *machine, uint8_t opcode) {
    struct pk_cursor *const in = &machine->in;
    if (opcode >= machine->opcode_base) {
        const unsigned step = (unsigned)opcode - machine->opcode_base;
        advance(machine, step / machine->line_range);
        machine->line += (uint32_t)machine->line_base + step % machine->line_range;
        return add_row(machine);
    }
    switch (opcode) {
    case 0:
        return run_extended(machine);
    case DW_LNS_copy:
        return add_row(machine);
    case DW_LNS_advance_pc:
        advance(machine, pk_read_uleb128(in));
        break;
    case DW_LNS_advance_line:
        machine->line += (uint32_t)pk_read_sleb128(in);
        break;
    case DW_LNS_set_column:
        machine->column = (uint32_t)pk_read_uleb128(in);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (255U - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += pk_read_u16(in);
        break;
    default:
        for (unsigned i = 0; i < machine->operand_counts.data[opcode - 1]; i++)
            pk_read_uleb128(in);
    }
    return NULL;
}

struct pk_error *pk_line_table_read(struct pk_line_table *table, struct pk_cursor in,
                                    uint64_t lowest) {
    struct line_machine machine = {.table = table, .lowest = lowest, .line = 1};
    PK_TRY(read_header(&machine, in));
    while (pk_cursor_left(&machine.in))
        PK_TRY(run_opcode(&machine, pk_read_u8(&machine.in)));
    if (machine.in.failed)
        return pk_error_damaged(pk_in_file(in.path), "a line program is cut short");
    return pk_sort_pairs(table->by_address.items, table->by_address.count);
}

void pk_line_table_find(const struct pk_line_table *table, uint64_t address,
                        struct pk_source_location *location) {
    const struct pk_pair *const starts = table->by_address.items;
    size_t place = pk_pairs_upper_bound(starts, table->by_address.count, address);
    if (!place)
        return;
    /* Functions that were folded into one have a sequence each. The first stands for them. */
    place = pk_pairs_lower_bound(starts, place, starts[place - 1].key);
    const struct pk_line_sequence *const sequence = &table->sequences.items[starts[place].value];
    const struct pk_pair *const rows = table->rows.items + sequence->first_row;
    const size_t past = pk_pairs_upper_bound(rows, sequence->row_count, address);
    if (past && address < sequence->end) {
        location->line = (uint32_t)(rows[past - 1].value >> 32);
        location->discriminator = (uint32_t)rows[past - 1].value;
        if (table->has_columns)
            location->column = table->columns.items[sequence->first_row + past - 1];
    }
}

void pk_line_table_deinit(struct pk_line_table *table) {
    pk_vector_deinit(&table->rows);
    pk_vector_deinit(&table->columns);
    pk_vector_deinit(&table->sequences);
    pk_vector_deinit(&table->by_address);
}
