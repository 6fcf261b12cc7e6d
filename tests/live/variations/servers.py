"""Variations that can be played together. The first of each list is the nearest to the client."""

from tests.live.variations import access, answers, network, stream

# Serves all that the reference does, in its own way.
DIFFERENT = [
    network.gzipped,
    network.other_header_spellings,
    network.blobs_on_a_cdn,
    answers.other_error_wording,
    answers.not_found_is_404,
    answers.extra_fields,
    answers.disordered_blocks,
    answers.no_proof_of_absence,
    answers.opaque_cursors,
    answers.ascending_records,
    answers.no_cursor_on_the_final_page,
    answers.short_pages,
    answers.descending_blobs,
    answers.empty_object_for_no_output,
    answers.padded_bytes,
    answers.throttled_but_active,
    access.bad_tokens_get_401,
    access.opaque_tokens,
    access.legacy_keys,
    access.crowded_documents,
    access.other_token_answers,
    access.invalid_client_is_401,
    stream.precise_times_with_an_offset,
    stream.extra_event_fields,
    stream.disordered_event_blocks,
    stream.unknown_events,
    stream.repeated_identity,
    stream.sequence_gaps,
    stream.inclusive_cursor,
]

# Leaves out whatever is optional.
MINIMAL = [
    access.no_xrpc_cors,
    access.lacks_optional_endpoints,
    access.unserved_is_501,
    access.bare_sessions,
    access.bare_description,
    access.bare_oauth_metadata,
    access.no_localhost_clients,
    access.no_revocation_endpoint,
    access.no_private_scopes,
    access.nonce_demanded_with_400,
    answers.bare_write_answers,
    answers.no_optional_fields,
    answers.strict_about_blobs,
    answers.knows_no_lexicon,
    stream.no_rebase,
    stream.no_prev_on_ops,
]

# What other implementations do, and were once blamed for.
SEEN_ELSEWHERE = [
    access.signup_queue_open_to_all,
    answers.absence_proved_in_the_keys_layer,
    answers.null_swap_record_means_none,
    answers.all_repos_on_one_page,
]

# Far away and busy.
DISTANT = [network.latency, network.occasional_429]
