name: slack.message
version: 1.0.0
title: Post a Slack message
description: Posts a message to a Slack channel or conversation, or as a reply in a thread.
risk: write
input:
  type: object
  properties:
    channel: {type: string, minLength: 1, maxLength: 100, description: "The id of a channel or a person, such as C0123456789, or a name, such as #deploys."}
    text: {type: string, minLength: 1, maxLength: 40000, description: "In Slack's mrkdwn: *bold*, _italic_, <https://shop.example|a link>."}
    thread_ts: {type: string, pattern: '^[0-9]+\.[0-9]+$', description: The ts of the message to reply to.}
    reply_broadcast: {type: boolean, description: Also show the reply in the channel.}
  required: [channel, text]
  dependentRequired: {reply_broadcast: [thread_ts]}
  additionalProperties: false
output:
  type: object
  properties:
    channel: {type: string, description: The channel's id.}
    ts: {type: string, description: The message's id in that channel.}
http:
  method: POST
  url: https://slack.com/api/chat.postMessage
  headers:
    Authorization: Bearer ${vault:slack}
    Content-Type: application/json; charset=utf-8
  json:
    channel: ${arg:channel}
    text: ${arg:text}
    thread_ts: ${arg:thread_ts}
    reply_broadcast: ${arg:reply_broadcast}
    # To show a preview, Slack would fetch any URL that an agent wrote.
    unfurl_links: false
    unfurl_media: false
  reply:
    expect: {/body/ok: true}
    message: [/body/error, /body/needed]
    codes:
      channel_not_found: not_found
      invalid_arguments: invalid_arguments
      msg_too_long: invalid_arguments
      no_text: invalid_arguments
      account_inactive: denied
      invalid_auth: denied
      is_archived: denied
      missing_scope: denied
      no_permission: denied
      not_authed: denied
      not_in_channel: denied
      token_expired: denied
      token_revoked: denied
      rate_limited: limit
      ratelimited: limit
      fatal_error: outcome_unknown
      internal_error: outcome_unknown
    pick:
      channel: /body/channel
      ts: /body/ts
