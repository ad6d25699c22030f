#include "events/tracking_commands.h"

#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "engine/engine.h"
#include "events/tracking.h"

namespace keybell {
namespace {

using enum Tracker::Mode;

constexpr std::string_view kNeedsRestart =
    "before disabling tracking for this client, and then re-enabling it with a different mode.";

// One of the prefixes that starts `prefix`, or that `prefix` starts.
const std::string* FindOverlap(const Tracker::Prefixes& prefixes, std::string_view prefix) {
  const auto next = prefixes.lower_bound(prefix);
  if (next != prefixes.begin() && prefix.starts_with(*std::prev(next))) return &*std::prev(next);
  return next != prefixes.end() && next->starts_with(prefix) ? &*next : nullptr;
}

Status Overlap(std::string_view prefix, std::string_view kind, std::string_view other) {
  return Error(
      "ERR Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must "
      "not overlap.",
      prefix, kind, other);
}

struct Options {
  Status Read(const Call& call) {
    ArgReader reader(call.args_from(3));
    while (reader.more()) {
      if (reader.Accept("redirect", 1)) {
        if (redirect != 0) return Error("ERR A client can only redirect to a single other client");
        KB_TRY(redirect, ToInteger(reader.Next()));
        const Client* target = call.engine.clients().Find(redirect);
        if (target == nullptr || target->state == Client::State::kDropped) {
          return Error("ERR The client ID you want redirect to does not exist");
        }
      } else if (reader.Accept("prefix", 1)) {
        prefixes.push_back(reader.Next());
      } else if (reader.Accept("bcast")) {
        broadcast = true;
      } else if (reader.Accept("optin")) {
        opt_in = true;
      } else if (reader.Accept("optout")) {
        opt_out = true;
      } else if (reader.Accept("noloop")) {
        no_loop = true;
      } else {
        reader.Fail();
      }
    }
    return reader.Finish();
  }

  // `present` is null if the client does not track yet.
  Status CheckMode(const Tracker* present) const {
    if (!broadcast && !prefixes.empty()) {
      return Error("ERR PREFIX option requires BCAST mode to be enabled");
    }
    if (present != nullptr && broadcast != (present->mode == kBroadcast)) {
      return Error("ERR You can't switch BCAST mode on/off {}", kNeedsRestart);
    }
    if (broadcast && (opt_in || opt_out)) {
      return Error("ERR OPTIN and OPTOUT are not compatible with BCAST");
    }
    if (opt_in && opt_out) return Error("ERR You can't specify both OPTIN mode and OPTOUT mode");
    if (present != nullptr && (opt_in || opt_out) && present->mode == (opt_in ? kOptOut : kOptIn)) {
      return Error("ERR You can't switch OPTIN/OPTOUT mode {}", kNeedsRestart);
    }
    return Ok();
  }

  // Gives what the client's prefixes will then count against `limit`.
  Result<size_t> CheckPrefixes(const Tracker* present, size_t limit) const {
    constexpr size_t kBytesPerPrefix = 256;  // about, beside two copies of the text
    size_t bytes = present != nullptr ? present->prefix_bytes : 0;
    Tracker::Prefixes given;
    for (const std::string_view prefix : prefixes) {
      bytes += kBytesPerPrefix + 2 * prefix.size();
      if (bytes > limit) return Error("ERR the client's prefixes exceed client-query-buffer-limit");
      const std::string* old = present ? FindOverlap(present->prefixes, prefix) : nullptr;
      if (old != nullptr) return Overlap(prefix, "an existing", *old);
      if (const std::string* earlier = FindOverlap(given, prefix)) {
        return Overlap(*earlier, "another provided", prefix);
      }
      given.emplace(prefix);
    }
    return bytes;
  }

  Tracker::Mode mode() const {
    return broadcast ? kBroadcast : opt_in ? kOptIn : opt_out ? kOptOut : kDefault;
  }

  int64_t redirect = 0;
  std::vector<std::string_view> prefixes;
  bool broadcast = false;
  bool opt_in = false;
  bool opt_out = false;
  bool no_loop = false;
};

// CLIENT TRACKING <ON | OFF> [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]
Status Switch(Call& call) {
  Tracking& tracking = *static_cast<Tracking*>(call.command.owner);
  Options options;
  KB_TRY(options.Read(call));
  if (EqualsIgnoringCase(call.args[2], "off")) {
    tracking.Stop(call.client);
    return call.reply.Ok();
  }
  if (!EqualsIgnoringCase(call.args[2], "on")) return Error(kSyntaxError);
  KB_TRY(options.CheckMode(call.client.tracker));
  KB_TRY(const size_t prefix_bytes,
         options.CheckPrefixes(call.client.tracker, call.engine.clients().max_input_size()));

  Tracker& tracker = tracking.Start(call.client);
  if (std::exchange(tracker.mode, options.mode()) != options.mode()) {
    tracker.exception_for = 0;
    tracker.exception_in_transaction = false;
  }
  tracker.no_loop = options.no_loop;
  tracker.redirect = options.redirect;
  tracker.redirect_broken = false;
  tracker.prefix_bytes = prefix_bytes;
  if (options.broadcast && options.prefixes.empty()) options.prefixes.emplace_back();
  for (const std::string_view prefix : options.prefixes) tracking.AddPrefix(tracker, prefix);
  return call.reply.Ok();
}

// CLIENT CACHING <YES | NO>
Status MakeException(Call& call) {
  Tracker* tracker = call.client.tracker;
  if (tracker == nullptr) {
    return Error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = EqualsIgnoringCase(call.args[2], "yes");
  if (!yes && !EqualsIgnoringCase(call.args[2], "no")) return Error(kSyntaxError);
  if (tracker->mode != (yes ? kOptIn : kOptOut)) {
    return Error("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                 yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT");
  }
  // Every CLIENT command, this one too, hands the exception on to the next command.
  tracker->exception_for = call.client.commands;
  tracker->exception_in_transaction = true;
  return call.reply.Ok();
}

// CLIENT GETREDIR
Status GetRedirect(Call& call) { return call.reply.Integer(RedirectOf(call.client)); }

std::vector<std::string_view> FlagsOf(const Tracker* tracker) {
  if (tracker == nullptr) return {"off"};
  std::vector<std::string_view> flags = {"on"};
  if (tracker->mode == kBroadcast) flags.emplace_back("bcast");
  if (tracker->mode == kOptIn) flags.emplace_back("optin");
  if (tracker->mode == kOptOut) flags.emplace_back("optout");
  if (tracker->has_exception()) {
    flags.emplace_back(tracker->mode == kOptIn ? "caching-yes" : "caching-no");
  }
  if (tracker->no_loop) flags.emplace_back("noloop");
  if (tracker->redirect_broken) flags.emplace_back("broken_redirect");
  return flags;
}

// CLIENT TRACKINGINFO
Status Describe(Call& call) {
  const Tracker* tracker = call.client.tracker;
  const std::vector<std::string_view> flags = FlagsOf(tracker);
  call.reply.Map(3);
  call.reply.Bulk("flags");
  call.reply.Set(flags.size());
  for (const std::string_view flag : flags) call.reply.Bulk(flag);
  call.reply.Bulk("redirect");
  call.reply.Integer(RedirectOf(call.client));
  call.reply.Bulk("prefixes");
  return tracker != nullptr ? call.reply.BulkArray(tracker->prefixes) : call.reply.Array(0);
}

constexpr uint32_t kOwn = kNoScript | kLoading | kStale;

// clang-format off
constexpr CommandRow kRows[] = {
    {"client|tracking", Switch, -3, kOwn, {}, {},
     "Turns ON or OFF the messages that keep this connection's cache fresh."},
    {"client|caching", MakeException, 3, kOwn, {}, {},
     "Says whether the next command's keys are tracked: YES under OPTIN, NO under OPTOUT."},
    {"client|getredir", GetRedirect, 2, kOwn, {}, {},
     "Gives the ID of the connection that gets this one's invalidations."},
    {"client|trackinginfo", Describe, 2, kOwn, {}, {},
     "Describes how this connection is tracked."},
};
// clang-format on

}  // namespace

void AddTracking(Engine& engine) {
  const auto tracking = std::make_shared<Tracking>(engine);
  engine.commands().Add(Group::kConnection, kRows, tracking.get());
  engine.clients().OnRelease([tracking](Client& client) { tracking->Stop(client); });
}

}  // namespace keybell
