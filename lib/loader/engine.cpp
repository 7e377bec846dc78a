#include "loader/engine.hpp"

#include <algorithm>

#include "loader/aspect_ratios.hpp"
#include "loader/options.hpp"
#include "loader/resume.hpp"
#include "loader/verdict.hpp"

namespace dlcache {
namespace {

/// A wait this short is only the cost of asking.
constexpr double kNoWait = 100e-6;

std::shared_ptr<const Order> make_order(const Dataset& dataset, OrderOptions options) {
  const auto* grouped =
      options.sampler ? std::get_if<samplers::GroupByAspect>(&*options.sampler) : nullptr;
  const AspectRatioOf ratio_of =
      grouped != nullptr ? aspect_ratios(*DatasetImpl::of(dataset), *grouped) : nullptr;
  return std::make_shared<const Order>(std::move(options), dataset.size(), ratio_of);
}

std::shared_ptr<const ResolvedConfig> resolve_config(const Dataset& dataset, LoaderOptions options,
                                                     Collation collation,
                                                     std::shared_ptr<const Order> order = nullptr) {
  if (!order) {
    order = make_order(dataset, take_order(options));
  }
  resolve_options(options, dataset);
  auto resolved = std::make_shared<ResolvedConfig>(dataset, order, std::move(options), collation);
  if (LoaderOptions& filled = resolved->options;
      filled.num_workers != 0 && !filled.prefetch_factor) {
    const bool empty = order->batches() == 0;
    filled.prefetch_factor =
        choose_prefetch(filled.num_workers.value_or(1), empty ? 1 : order->largest_batch(),
                        empty ? std::nullopt : resolved->estimate_sample_bytes(),
                        resolved->impl->options.cache != CacheMode::ram,
                        resolved->prefetch_budget.emplace(prefetch_budget()));
  }
  resolved->reads_block_groups = BlockGroupReader::suits(*resolved);
  return resolved;
}

/// The options to change for another configuration. A prefetch depth that was chosen is chosen
/// again.
LoaderOptions options_of(const ResolvedConfig& resolved) {
  LoaderOptions options = resolved.options;
  if (resolved.prefetch_budget) {
    options.prefetch_factor.reset();
  }
  return options;
}

std::int64_t number_of(const Checkpoint& place) {
  return Epoch::number_of(place.epoch, place.repeat);
}

}  // namespace

Engine::Engine(const Dataset& dataset, LoaderOptions options, Collation collation)
    : dataset_(dataset),
      resolved_(resolve_config(dataset, std::move(options), collation)),
      resources_(*resolved_) {
  look_ahead();
}

std::shared_ptr<const ResolvedConfig> Engine::reconfigure(
    LoaderOptions options, std::shared_ptr<const Order> order) const {
  return resolve_config(dataset_, std::move(options), resolved_->collation, std::move(order));
}

void Engine::require_open() const {
  if (closed_) {
    reject("the loader is closed");
  }
}

int Engine::depth() const {
  const int usual = resolved_->options.prefetch_factor.value_or(0);
  // The depth was chosen from one sample, and others may be far larger.
  const auto& budget = resolved_->prefetch_budget;
  return budget ? std::min({usual, max_depth_, affordable_batches(*budget, largest_batch_bytes_)})
                : usual;
}

void Engine::list_requests(const ResolvedConfig& resolved, const Checkpoint& place,
                           const Checkpoint& following, std::int64_t count) {
  const Order& order = *resolved.order;
  const auto add = [&](const Checkpoint& from) {
    const std::int64_t epoch = resolved.varies ? number_of(from) : 0;
    const std::int64_t added =
        std::min(order.batches_from(from.step), count - std::ssize(requests_));
    for (std::int64_t i = 0; i < added; ++i) {
      requests_.push_back(
          {epoch, order.positions(i == 0 ? from.step : order.step(from.step.batch + i))});
    }
  };
  requests_.clear();
  if (!place.empty) {
    add(place);
  }
  for (Checkpoint next = following; order.batches() > 0 && std::ssize(requests_) < count;
       next = Checkpoint::at(next.next_epoch)) {
    add(next);
  }
}

Prefetcher& Engine::look_ahead(IteratorId id, bool wanted) {
  const EpochTracker::Cursor& cursor = *tracker_.find(id);
  Pass& pass = passes_.at(id);
  if (!pass.prefetcher) {
    pass.prefetcher = std::make_unique<Prefetcher>(resources_);
  }
  // The iterators that are in use share the depth. One that may be a mere look gets little of it.
  std::int64_t sharers = 0;
  for (auto& [other_id, other] : passes_) {
    const EpochTracker::Cursor& its = *tracker_.find(other_id);
    if (other_id != id && its.idle) {
      other.prefetcher.reset();
    }
    sharers += other.prefetcher && its.counted ? 1 : 0;
  }
  std::int64_t count = depth();
  if (cursor.counted) {
    count = divide_up(count, sharers);
  } else if (passes_.size() > 1) {
    count = std::min<std::int64_t>(count, 1);
  }
  if (tracker_.current() != id || !resolved_->options.persistent_workers) {
    count = std::min(count, cursor.remaining());
  }
  resources_.fit(*pass.resolved, depth());
  list_requests(*pass.resolved, cursor.place, tracker_.after(cursor),
                std::max<std::int64_t>(count, wanted ? 1 : 0));
  pass.prefetcher->expect(pass.resolved, requests_);
  return *pass.prefetcher;
}

std::pair<Checkpoint, std::optional<IteratorId>> Engine::upcoming() const {
  const auto id = tracker_.current();
  if (!id) {
    return {tracker_.next(), std::nullopt};
  }
  const EpochTracker::Cursor& cursor = *tracker_.find(*id);
  return passes_.contains(*id) ? std::pair(cursor.place, id)
                               : std::pair(tracker_.after(cursor), std::optional<IteratorId>());
}

Prefetcher* Engine::look_ahead_of_next(bool wanted) {
  const auto [place, id] = upcoming();
  const bool persistent = resolved_->options.persistent_workers;
  if (id || !(persistent || wanted)) {
    unclaimed_.reset();
    if (passes_.empty()) {
      resources_.rest();
    }
    return id && wanted ? &look_ahead(*id, true) : nullptr;
  }
  if (!unclaimed_) {
    unclaimed_ = std::make_unique<Prefetcher>(resources_);
  }
  resources_.fit(*resolved_, depth());
  list_requests(*resolved_, place, Checkpoint::at(place.next_epoch),
                std::max(persistent ? depth() : 0, wanted ? 1 : 0));
  unclaimed_->expect(resolved_, requests_);
  return unclaimed_.get();
}

void Engine::look_ahead() {
  require_open();
  for (const auto& [id, pass] : passes_) {
    if (pass.prefetcher && !tracker_.find(id)->idle) {
      look_ahead(id, false);
    }
  }
  look_ahead_of_next(false);
}

std::string Engine::config(bool samplers) const {
  LoaderOptions options = resolved_->options;
  if (options.prefetch_factor) {
    options.prefetch_factor = depth();
  }
  if (samplers) {
    options.sampler = resolved_->order->options().sampler;
    options.batch_sampler = resolved_->order->options().batch_sampler;
  }
  return dump_json(write_config(std::move(options), dataset_));
}

BatchSampler Engine::indices() const {
  const Epoch epoch = resolved_->epoch(number_of(tracker_.next()));
  BatchSampler batches;
  for (std::int64_t batch = 0; batch < size(); ++batch) {
    auto& indices = batches.emplace_back();
    const Slice positions = resolved_->order->positions(batch);
    for (std::int64_t at = positions.start; at < positions.stop; ++at) {
      indices.push_back(epoch.index(at));
    }
  }
  return batches;
}

IteratorId Engine::open() {
  require_open();
  return tracker_.open();
}

void Engine::retire(IteratorId id) {
  if (const auto pass = passes_.extract(id); pass && !unclaimed_) {
    unclaimed_ = std::move(pass.mapped().prefetcher);
  }
}

void Engine::drop(IteratorId id) noexcept {
  if (tracker_.find(id) == nullptr) {
    return;
  }
  retire(id);
  tracker_.drop(id);
  try {
    look_ahead();
  } catch (const std::exception&) {
    return;  // The next call that needs a batch meets the same error.
  }
}

void Engine::start(IteratorId id, bool counted) {
  require_open();
  const EpochTracker::Cursor* cursor = tracker_.find(id);
  if (cursor == nullptr || cursor->order) {
    return;
  }
  tracker_.start(id, resolved_->order);
  if (counted) {
    tracker_.count(id);
  }
  if (tracker_.current() == id || passes_.empty()) {
    meter_.start_epoch(Clock::now());
  }
  if (cursor->remaining() > 0) {
    passes_[id] = {resolved_, std::move(unclaimed_)};
    look_ahead(id, false);
  }
}

std::optional<Delivery> Engine::next(IteratorId id) {
  start(id);
  const auto asked = Clock::now();
  const EpochTracker::Cursor* cursor = tracker_.find(id);
  if (!passes_.contains(id)) {
    if (cursor != nullptr) {
      if (tracker_.current() == id) {
        meter_.end_epoch(asked);
      }
      tracker_.finish(id);
      look_ahead();
    }
    return std::nullopt;
  }
  tracker_.require_distinct(id);
  Prefetcher& prefetcher = look_ahead(id, true);
  const auto job = prefetcher.take();
  const std::uint64_t bytes_read = prefetcher.take_bytes_read();
  const Slice positions = cursor->order->positions(cursor->place.step);
  largest_batch_bytes_ = std::max(largest_batch_bytes_, job->bytes());
  tracker_.advance(id);
  if (cursor->remaining() > 0) {
    look_ahead(id, false);
  } else {
    retire(id);
    look_ahead();
  }
  const auto now = Clock::now();
  const double waited = meter_.wait(seconds(now - asked));
  meter_.deliver(positions.size(), job->cost(), bytes_read,
                 waited > kNoWait ? resources_.backlog() : Backlog::none, now);
  return Delivery{number_of(cursor->place), positions, std::move(job->result())};
}

Delivery Engine::peek() {
  require_open();
  if (size() == 0) {
    reject("the loader has no batches: its dataset has {}", counted(dataset_.size(), "sample"));
  }
  Prefetcher& prefetcher = *look_ahead_of_next(true);
  const auto [place, id] = upcoming();
  const bool in_epoch = id || (!place.empty && resolved_->order->batches_from(place.step) > 0);
  Delivery copy{in_epoch ? number_of(place) : place.next_epoch, requests_[0].positions,
                prefetcher.finished().result()};
  for (StagedBatch& batch : copy.batches) {
    for (auto& [name, array] : batch.host) {
      const std::size_t bytes = byte_size(array.dtype, array.shape);
      auto memory = resolved_->worker_format.pinned(bytes);
      const auto original = std::exchange(array.data, memory ? memory : allocate(bytes));
      std::copy_n(original.get(), bytes, array.data.get());
    }
  }
  return copy;
}

bool Engine::wait(Prefetcher& prefetcher, Clock::time_point asked,
                  std::chrono::milliseconds timeout) {
  const bool ready = prefetcher.wait(timeout);
  meter_.wait(seconds(Clock::now() - asked));
  return ready;
}

bool Engine::wait(IteratorId id, std::chrono::milliseconds timeout) {
  start(id);
  const auto asked = Clock::now();
  return !passes_.contains(id) || wait(look_ahead(id, true), asked, timeout);
}

bool Engine::wait(std::chrono::milliseconds timeout) {
  require_open();
  const auto asked = Clock::now();
  return size() == 0 || wait(*look_ahead_of_next(true), asked, timeout);
}

StagedBatch Engine::redraw(std::int64_t epoch, std::int64_t position, std::uint64_t attempt) {
  return std::move(
      resources_.make(resolved_, {epoch, {position, position + 1}, attempt})->result()[0]);
}

StagedBatch Engine::collate(std::span<const ArrayValues> arrays,
                            std::span<const std::int64_t> indices) const {
  return collate_arrays(
      arrays, indices.size(), [&](std::size_t i) { return resolved_->impl->describe(indices[i]); },
      BatchMemory(resolved_->format, resources_.buffers()));
}

void Engine::set_epoch(std::int64_t epoch) {
  if (epoch < 0 || epoch > kMaxBytes) {
    reject("the epoch must be from 0 to 2^48, not {}", epoch);
  }
  tracker_.set_epoch(epoch);
  look_ahead();
}

void Engine::set_transforms(std::vector<Transform> transforms) {
  LoaderOptions options = options_of(*resolved_);
  options.transforms = std::move(transforms);
  auto resolved = reconfigure(options, resolved_->order);
  const auto described = [&](const ResolvedConfig& of) {
    return write_config(of.options, dataset_)["transforms"];
  };
  // The description of a Callback leaves its function out.
  if (resolved->pipeline.calls_back() || described(*resolved) != described(*resolved_)) {
    for (auto& [id, pass] : passes_) {
      const auto& order = pass.resolved->order;
      pass.resolved = order == resolved->order ? resolved : reconfigure(options, order);
    }
    resolved_ = std::move(resolved);
    largest_batch_bytes_ = 0;
    max_depth_ = kMaxPrefetched;
  }
  look_ahead();
}

void Engine::set_sampler(std::optional<Sampler> sampler, std::optional<BatchSampler> batches) {
  if (const OrderOptions& present = resolved_->order->options();
      present.sampler != sampler || present.batch_sampler != batches) {
    LoaderOptions options = options_of(*resolved_);
    options.sampler = std::move(sampler);
    options.batch_sampler = std::move(batches);
    max_depth_ = depth();
    resolved_ = reconfigure(std::move(options), nullptr);
  }
}

std::string Engine::state_dict() const { return write_state(*resolved_, tracker_.place()); }

void Engine::load_state_dict(std::string_view text) {
  require_open();
  auto [checkpoint, seed] = read_state(text, *resolved_);
  if (seed != resolved_->options.seed) {
    LoaderOptions options = options_of(*resolved_);
    options.seed = seed;
    resolved_ = reconfigure(std::move(options), resolved_->order);
  }
  while (!passes_.empty()) {
    retire(passes_.begin()->first);
  }
  tracker_.resume(std::move(checkpoint));
  look_ahead();
}

std::string Engine::stats(bool reset) {
  const std::string text = dump_json(write_stats(meter_.total(), LoaderFacts::of(*resolved_)));
  if (reset) {
    meter_.reset(Clock::now());
  }
  return text;
}

std::optional<std::string> Engine::starvation_warning(double patience) {
  const auto recent = warned_ ? std::nullopt : meter_.take_recent(patience);
  if (!recent || !is_starved(*recent)) {
    return std::nullopt;
  }
  const Verdict verdict = diagnose(*recent, LoaderFacts::of(*resolved_));
  warned_ = !verdict.passing;
  return warned_ ? std::optional(verdict.words) : std::nullopt;
}

void Engine::close() {
  closed_ = true;
  passes_.clear();
  unclaimed_.reset();
  resources_.stop();
}

}  // namespace dlcache
