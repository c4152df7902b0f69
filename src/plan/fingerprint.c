#include "plan/fingerprint.h"

#include "base/hash.h"
#include "plan/explain.h"

static uint64_t hash_text(const dataflow_node *node) {
    SCOPED(buffer_free) silt_buffer text = {0};
    SCOPED(arena_free) silt_arena arena = {0};
    if (node->origin)
        explain_line(node->origin, &text);
    if (node->type)
        buffer_printf(&text, "\n%s", node->type->name);
    for (int i = 0; i < node->schema.count; i++)
        buffer_printf(&text, "\n%s %s", node->schema.fields[i].name, type_name(&arena, node->schema.fields[i].type));
    return hash_bytes(text.data, text.length);
}

static uint64_t hash_node(const dataflow_node *node, const uint64_t *fingerprints) {
    uint64_t hash = hash_word(hash_text(node), (uint64_t)node->ttl_us);
    for (const dataflow_input *input = node->inputs; input < node->inputs + node->input_count; input++) {
        hash = hash_word(hash, fingerprints[input->node->id]);
        hash = hash_word(hash, (uint64_t)input->route << 1 | input->is_loaded_first);
        for (int i = 0; i < input->key.count; i++)
            hash = hash_word(hash, (uint64_t)input->key.items[i]);
    }
    return hash;
}

const uint64_t *dataflow_fingerprints(const silt_dataflow *dataflow, silt_arena *arena) {
    uint64_t *fingerprints = ARENA_ARRAY(arena, uint64_t, dataflow->node_count);
    for (int id = 0; id < dataflow->node_count; id++) {
        fingerprints[id] = hash_node(dataflow->nodes[id], fingerprints);
        /* Twins are told apart by their order. */
        for (int earlier = 0; earlier < id; earlier++) {
            if (fingerprints[earlier] == fingerprints[id])
                fingerprints[id] = hash_word(fingerprints[id], HASH_SEED);
        }
    }
    return fingerprints;
}
