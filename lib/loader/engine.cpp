#include "loader/engine.hpp"

#include <algorithm>

#include "loader/options.hpp"
#include "loader/verdict.hpp"

namespace dlcache {
namespace {

/// A wait this short is only the cost of asking.
constexpr double kNoWait = 100e-6;

std::shared_ptr<const Recipe> make_recipe(const Dataset& dataset, LoaderOptions options, bool apart,
                                          std::shared_ptr<const Order> order = nullptr) {
  if (!order) {
    order = std::make_shared<const Order>(take_order(options), dataset.size());
  }
  settle_options(options, dataset);
  auto recipe = std::make_shared<Recipe>(dataset, order, std::move(options), apart);
  if (LoaderOptions& settled = recipe->options;
      settled.num_workers != 0 && !settled.prefetch_factor) {
    const bool empty = order->batches() == 0;
    settled.prefetch_factor =
        choose_prefetch(settled.num_workers.value_or(1), empty ? 1 : order->positions(0).size(),
                        empty ? std::nullopt : recipe->estimate_sample_bytes(),
                        recipe->selection->options.cache != CacheMode::ram);
  }
  recipe->reads_windows = WindowReader::suits(*recipe);
  return recipe;
}

}  // namespace

Engine::Engine(const Dataset& dataset, LoaderOptions options, bool apart)
    : dataset_(dataset),
      recipe_(make_recipe(dataset, std::move(options), apart)),
      prefetcher_(*recipe_) {
  look_ahead();
}

std::pair<std::int64_t, std::int64_t> Engine::upcoming(std::int64_t skipped) const {
  const std::int64_t batches = size();
  if (skipped < left_) {
    return {epoch_, batches - left_ + skipped};
  }
  const std::int64_t at = skipped - left_ + std::min(next_.batches, batches);
  return {at < batches ? next_.epoch : next_.next_epoch + (at / batches) - 1, at % batches};
}

void Engine::look_ahead(bool wanted) {
  if (closed_) {
    reject("the loader is closed");
  }
  const LoaderOptions& options = recipe_->options;
  const std::int64_t usual = options.prefetch_factor.value_or(0);
  const std::int64_t depth = options.persistent_workers ? usual : std::min(usual, left_);
  requests_.clear();
  for (std::int64_t i = 0; size() > 0 && i < std::max<std::int64_t>(depth, wanted ? 1 : 0); ++i) {
    const auto [epoch, batch] = upcoming(i);
    requests_.push_back({recipe_->varies ? epoch : 0, recipe_->order->positions(batch)});
  }
  prefetcher_.expect(recipe_, requests_);
  prefetcher_.rest(!options.persistent_workers && left_ == 0 && !wanted);
}

std::string Engine::config(bool samplers) const {
  LoaderOptions options = recipe_->options;
  if (samplers) {
    options.sampler = recipe_->order->options().sampler;
    options.batch_sampler = recipe_->order->options().batch_sampler;
  }
  return dump_json(write_config(std::move(options), dataset_));
}

void Engine::start_epoch() {
  running_ = true;
  epoch_ = next_.epoch;
  left_ = size() - std::min(next_.batches, size());
  next_ = Bookmark::at(next_.next_epoch);
  meter_.start_epoch(Clock::now());
  look_ahead();
}

void Engine::end_epoch() {
  if (std::exchange(running_, false)) {
    meter_.end_epoch(Clock::now());
  }
  left_ = 0;
}

std::optional<Delivery> Engine::next() {
  const auto asked = Clock::now();
  look_ahead(left_ > 0);
  if (left_ == 0) {
    end_epoch();
    return std::nullopt;
  }
  const auto job = prefetcher_.take();
  const Slice positions = recipe_->order->positions(size() - left_--);
  look_ahead();
  const auto now = Clock::now();
  const double waited = meter_.wait(seconds(now - asked));
  meter_.deliver(positions.size(), job->cost(), prefetcher_.take_bytes_read(),
                 waited > kNoWait ? prefetcher_.backlog() : Backlog::none, now);
  return Delivery{epoch_, positions, std::move(job->result())};
}

Delivery Engine::peek() {
  look_ahead(true);
  if (size() == 0) {
    reject("the loader has no batches: its dataset has {} samples", dataset_.size());
  }
  Delivery copy{upcoming(0).first, requests_[0].positions, prefetcher_.finished().result()};
  for (StagedBatch& batch : copy.batches) {
    for (auto& [name, array] : batch.host) {
      const std::size_t bytes = byte_size(array.dtype, array.shape);
      auto memory = recipe_->pinned(bytes);
      const auto original = std::exchange(array.data, memory ? memory : allocate(bytes));
      std::copy_n(original.get(), bytes, array.data.get());
    }
  }
  return copy;
}

bool Engine::wait(std::chrono::milliseconds timeout) {
  const auto asked = Clock::now();
  look_ahead(true);
  const bool ready = size() == 0 || prefetcher_.wait(timeout);
  meter_.wait(seconds(Clock::now() - asked));
  return ready;
}

StagedBatch Engine::redraw(std::int64_t epoch, std::int64_t position, std::uint64_t attempt) {
  return std::move(
      prefetcher_.make(recipe_, {epoch, {position, position + 1}, attempt})->result()[0]);
}

void Engine::set_epoch(std::int64_t epoch) {
  if (epoch < 0 || epoch > kMostBytes) {
    reject("an epoch must be from 0 to 2^48, not {}", epoch);
  }
  if (epoch != next_.epoch) {
    next_ = Bookmark::at(epoch);
  }
  look_ahead();
}

void Engine::set_transforms(std::vector<Transform> transforms) {
  LoaderOptions options = recipe_->options;
  options.transforms = std::move(transforms);
  auto recipe = make_recipe(dataset_, std::move(options), recipe_->apart, recipe_->order);
  if (write_config(recipe->options, dataset_) != write_config(recipe_->options, dataset_)) {
    recipe_ = std::move(recipe);
  }
  look_ahead();
}

void Engine::replace_sampler(std::optional<Sampler> sampler, std::optional<BatchSampler> batches) {
  if (const OrderOptions& present = recipe_->order->options();
      present.sampler != sampler || present.batch_sampler != batches) {
    LoaderOptions options = recipe_->options;
    options.sampler = std::move(sampler);
    options.batch_sampler = std::move(batches);
    recipe_ = make_recipe(dataset_, std::move(options), recipe_->apart);
    end_epoch();
  }
  look_ahead();
}

void Engine::set_sampler(Sampler sampler) { replace_sampler(std::move(sampler), {}); }

void Engine::set_batch_sampler(BatchSampler batches) { replace_sampler({}, std::move(batches)); }

std::string Engine::state_dict() const {
  return write_state(*recipe_, running_ ? Bookmark{epoch_, size() - left_, next_.epoch} : next_);
}

void Engine::load_state_dict(std::string_view text) {
  const auto [bookmark, seed] = read_state(text, *recipe_);
  if (seed != recipe_->options.seed) {
    LoaderOptions options = recipe_->options;
    options.seed = seed;
    recipe_ = make_recipe(dataset_, std::move(options), recipe_->apart, recipe_->order);
  }
  end_epoch();
  next_ = bookmark;
  look_ahead();
}

std::string Engine::stats(bool reset) {
  const std::string text = dump_json(write_stats(meter_.total(), Circumstances::of(*recipe_)));
  if (reset) {
    meter_.reset(Clock::now());
  }
  return text;
}

std::optional<std::string> Engine::complaint(double patience) {
  const auto recent = complained_ ? std::nullopt : meter_.take_recent(patience);
  if (!recent || !is_starved(*recent)) {
    return std::nullopt;
  }
  const Verdict verdict = judge(*recent, Circumstances::of(*recipe_));
  complained_ = !verdict.passing;
  return complained_ ? std::optional(verdict.words) : std::nullopt;
}

void Engine::close() {
  closed_ = true;
  prefetcher_.stop();
}

}  // namespace dlcache
