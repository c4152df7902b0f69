/* Backing up, restoring and checking data folders. */
#include "session/session.h"
#include "state/archive.h"
#include "table/verify.h"

static silt_status status_of(silt_session *session, bool is_done) {
    return is_done ? SILT_DONE : session_fail(session);
}

silt_status silt_backup(silt_session *session, const char *target) {
    return status_of(session,
                     session->database && kv_backup(store_kv(session->database->store), target, &session->error));
}

silt_status silt_copy_folder(silt_session *session, const char *folder, const char *target) {
    return status_of(session, kv_restore(folder, target, &session->error));
}

static bool check_tables(void *context, silt_error *err) {
    const silt_catalog *catalog = context;
    const catalog_schema *schema;
    for (size_t s = 0; (schema = catalog_schema_at(catalog, s)); s++) {
        const catalog_relation *relation;
        for (size_t r = 0; (relation = catalog_relation_at(schema, r)); r++)
            if (relation->stored && !relation->is_system)
                TRY(table_verify(catalog_txn(catalog), relation->stored, err));
    }
    return true;
}

static bool check_open(silt_session *session, silt_error *err) {
    silt_store *store = session->database->store;
    return kv_verify(store_kv(store), err) && store_verify(store, err) && archive_verify(store, err) &&
           transaction_run(session, check_tables, session->catalog, err);
}

static bool check_closed(const char *folder, silt_error *err) {
    /* A session would make the folder if it were missing. */
    silt_kv *kv = NULL;
    TRY(kv_open_existing(folder, &kv, err));
    kv_close(&kv);
    silt_session *checker = silt_open(&(silt_config){.data_folder = folder});
    bool is_sound = checker->database && check_open(checker, &checker->error);
    *err = checker->error;
    err->at = NO_SPAN;
    silt_close(checker);
    return is_sound;
}

silt_status silt_check(silt_session *session, const char *folder) {
    if (folder)
        return status_of(session, check_closed(folder, &session->error));
    return status_of(session, session_enter(session) && check_open(session, &session->error));
}
