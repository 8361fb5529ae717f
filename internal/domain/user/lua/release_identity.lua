-- Deletes an account's identity and any queued update, and releases its name and email.
--@keys identities_key names_key emails_key updates_key
--@args user_id identity name legacy_name email legacy_email
--@returns 1; "stale" if another identity, or none, is stored
--@include unique_index
if redis.call('HGET', identities_key, user_id) ~= identity then return 'stale' end
release_keys(names_key, user_id, name, legacy_name, false)
release_keys(emails_key, user_id, email, legacy_email, false)
redis.call('HDEL', updates_key, user_id)
return redis.call('HDEL', identities_key, user_id)
