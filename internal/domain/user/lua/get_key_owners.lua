-- Reads the owners of a name and an email at one instant.
--@keys names_key emails_key
--@args legacy_name name legacy_email email
--@returns for the name and then the email, {owner of the legacy key, owner of the canonical key}
return {redis.call('HMGET', names_key, legacy_name, name), redis.call('HMGET', emails_key, legacy_email, email)}
