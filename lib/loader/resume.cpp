#include "loader/resume.hpp"

#include "base/json.hpp"

namespace dlcache {
namespace {

/// Of the order, and of this state.
constexpr std::int64_t kVersion = 1;

struct Saved {
  std::int64_t version = kVersion;
  Checkpoint checkpoint;
  std::uint64_t seed = 0;
  std::string cache_id;
  std::string dataset;
  std::string order;
  std::int64_t global_batch_size = 0;
  /// Unset, the batches so far were all full.
  std::optional<std::int64_t> position = std::nullopt;
};

void walk(JsonMembers& members, Saved& saved) {
  members.required("version", saved.version);
  if (saved.version != kVersion) {
    reject(
        "the saved state has version {}, but this release of dlcache reads version {}. Upgrade "
        "dlcache",
        saved.version, kVersion);
  }
  members.required("epoch", saved.checkpoint.epoch);
  members.required("batches", saved.checkpoint.step.batch);
  members.required("next_epoch", saved.checkpoint.next_epoch);
  members.required("seed", saved.seed);
  members.required("cache_id", saved.cache_id);
  members.required("dataset", saved.dataset);
  members.required("order", saved.order);
  members.required("epoch_size", saved.checkpoint.epoch_size);
  members.required("global_batch_size", saved.global_batch_size);
  members("repeat", saved.checkpoint.repeat);
  members("position", saved.position);
  members("sampler_checksum", saved.checkpoint.checksum);
  members("ended_epoch", saved.checkpoint.ended_epoch);
}

Saved describe(const ResolvedConfig& resolved, Checkpoint checkpoint) {
  if (checkpoint.step.batch == 0) {
    checkpoint.epoch_size = resolved.order->positions();
    checkpoint.checksum.reset();
  }
  return {.checkpoint = checkpoint,
          .seed = resolved.options.seed.value_or(0),
          .cache_id = resolved.impl->cache->manifest().id,
          .dataset = resolved.impl->identity,
          .order = resolved.order->name(),
          .global_batch_size = resolved.order->global_batch(),
          .position = checkpoint.step.position};
}

}  // namespace

std::string write_state(const ResolvedConfig& resolved, const Checkpoint& checkpoint) {
  Saved saved = describe(resolved, checkpoint);
  JsonMembers members;
  walk(members, saved);
  return dump_json(members.written());
}

std::pair<Checkpoint, std::uint64_t> read_state(std::string_view text,
                                                const ResolvedConfig& resolved) {
  const Json json = parse_json(text, "the state");
  JsonMembers members(json, "the state");
  Saved saved;
  walk(members, saved);
  Checkpoint& at = saved.checkpoint;
  check_range(at.epoch, 0, kMaxBytes, "the state's epoch");
  check_range(at.next_epoch, 0, kMaxBytes, "the state's next_epoch");
  check_range(at.epoch_size, 0, kMaxBytes, "the state's epoch_size");
  check_range(at.step.batch, 0, at.epoch_size, "the state's batches");
  check_range(at.repeat, -kMaxBytes, kMaxBytes, "the state's repeat");
  check_range(saved.position.value_or(0), 0, at.epoch_size, "the state's position");

  const Saved own = describe(resolved, {});
  const auto require_same = [&](const Json& then, const Json& now, std::string_view what) {
    if (then != now) {
      reject(
          "the state cannot be resumed exactly: {} was {} and is now {}. To restart that epoch "
          "from its beginning instead, call set_epoch({})",
          what, then.dump(-1, ' ', true), now.dump(-1, ' ', true), at.epoch);
    }
  };
  require_same(saved.cache_id, own.cache_id, "the cache's id");
  require_same(saved.dataset, own.dataset, "the dataset");
  require_same(saved.order, own.order, "the sampling order");
  const Order& order = *resolved.order;
  if (order.is_random() || !order.checksum()) {
    require_same(at.epoch_size, order.positions(), "the number of samples in an epoch");
  }
  if (at.step.batch == 0) {
    at.step = {};
    return {at, saved.seed};
  }
  require_same(saved.global_batch_size, own.global_batch_size,
               "batch_size times the number of ranks");
  if (order.is_random() && at.checksum) {
    require_same(*at.checksum, order.checksum().value_or(""), "the checksum of the weights");
  }
  if (at.epoch_size == order.positions() && at.step.batch >= order.steps() && !at.checksum) {
    Checkpoint following = Checkpoint::at(at.next_epoch);
    following.ended_epoch = at.epoch;
    return {following, saved.seed};
  }
  const std::int64_t full_batches = std::min(at.step.batch, order.steps());
  at.step.position =
      saved.position.value_or(std::min(full_batches * saved.global_batch_size, at.epoch_size));
  return {at, saved.seed};
}

}  // namespace dlcache
