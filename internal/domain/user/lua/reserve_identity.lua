-- Stores an account's identity if it has none, and adds it to the indexes that lack it. If
-- is_pending is "1", it stores all or nothing. If require_identity is "1", it only adds a stored identity to the indexes.
--@keys identities_key names_key emails_key
--@args user_id identity name legacy_name email legacy_email is_pending require_identity
--@returns the number of changes; "taken" if another account has the name or the email; "stale" if another identity is stored, or a required one is not
--@include unique_index
local stored_identity = redis.call('HGET', identities_key, user_id)
if stored_identity ~= identity and (stored_identity or require_identity == '1') then return 'stale' end

local is_available = is_key_available(names_key, user_id, name, legacy_name)
	and is_key_available(emails_key, user_id, email, legacy_email)
if not is_available and is_pending == '1' then return 'taken' end

local change_count = redis.call('HSETNX', identities_key, user_id, identity)
	+ reserve_key(names_key, user_id, name, legacy_name)
	+ reserve_key(emails_key, user_id, email, legacy_email)
return is_available and change_count or 'taken'
