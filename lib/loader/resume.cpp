#include "loader/resume.hpp"

#include "base/json.hpp"

namespace dlcache {
namespace {

/// Of the order, and of this state.
constexpr std::int64_t kVersion = 1;

struct Saved {
  std::int64_t version = kVersion;
  Bookmark bookmark;
  std::uint64_t seed = 0;
  std::string cache_id;
  std::string dataset;
  std::string order;
  std::int64_t epoch_size = 0;
  std::int64_t global_batch_size = 0;
};

void walk(Members& members, Saved& saved) {
  members.required("version", saved.version);
  if (saved.version != kVersion) {
    reject("the state has version {}, and this release reads {}. Upgrade dlcache", saved.version,
           kVersion);
  }
  members.required("epoch", saved.bookmark.epoch);
  members.required("batches", saved.bookmark.batches);
  members.required("next_epoch", saved.bookmark.next_epoch);
  members.required("seed", saved.seed);
  members.required("cache_id", saved.cache_id);
  members.required("dataset", saved.dataset);
  members.required("order", saved.order);
  members.required("epoch_size", saved.epoch_size);
  members.required("global_batch_size", saved.global_batch_size);
}

Saved describe(const Recipe& recipe, Bookmark bookmark) {
  const OrderOptions& order = recipe.order->options();
  return {.bookmark = bookmark,
          .seed = recipe.options.seed.value_or(0),
          .cache_id = recipe.selection->cache->manifest().id,
          .dataset = recipe.selection->identity,
          .order = recipe.order->name(),
          .epoch_size = recipe.order->positions(),
          .global_batch_size = order.batch_size * order.world_size};
}

}  // namespace

std::string write_state(const Recipe& recipe, Bookmark bookmark) {
  Saved saved = describe(recipe, bookmark);
  Members members;
  walk(members, saved);
  return dump_json(members.written());
}

std::pair<Bookmark, std::uint64_t> read_state(std::string_view text, const Recipe& recipe) {
  const Json json = parse_json(text, "the state");
  Members members(json, "the state");
  Saved saved;
  walk(members, saved);
  const Bookmark& at = saved.bookmark;
  check_range(at.epoch, 0, kMostBytes, "the state's epoch");
  check_range(at.next_epoch, 0, kMostBytes, "the state's next_epoch");
  check_range(at.batches, 0, saved.epoch_size, "the state's batches");

  const Saved own = describe(recipe, {});
  const auto require_same = [&](const Json& then, const Json& now, std::string_view what) {
    if (then != now) {
      reject(
          "the state cannot be resumed exactly: {} was {} and is now {}. To start that epoch "
          "afresh instead, call set_epoch({})",
          what, then.dump(-1, ' ', true), now.dump(-1, ' ', true), at.epoch);
    }
  };
  require_same(saved.cache_id, own.cache_id, "the cache's id");
  require_same(saved.dataset, own.dataset, "the dataset");
  require_same(saved.order, own.order, "the order");
  require_same(saved.epoch_size, own.epoch_size, "the number of samples in an epoch");
  if (at.batches > 0) {
    require_same(saved.global_batch_size, own.global_batch_size, "batch_size times the ranks");
  }
  return {at, saved.seed};
}

}  // namespace dlcache
