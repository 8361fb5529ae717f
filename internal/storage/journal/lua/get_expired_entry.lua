-- Reads one expired entry of a journal.
--@keys journal_key
--@args lease_millis
--@returns {entry, score}, or an empty list
--@include find_expired_entry
return find_expired_entry(journal_key, lease_millis)
