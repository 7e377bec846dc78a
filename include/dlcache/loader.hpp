// Turns a Dataset into batches, ahead of time, on threads that all loaders of the process share.
// One thread uses a Loader at a time. A forked child may go on using its copy, unless it uses a
// GPU.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dlcache/array.hpp"
#include "dlcache/dataset.hpp"
#include "dlcache/samplers.hpp"
#include "dlcache/transforms.hpp"
#include "dlcache/upload.hpp"

namespace dlcache {

/// How a batch's images lie in memory. Their shape is B×C×H×W either way.
enum class MemoryFormat : std::uint8_t { contiguous, channels_last };

/// "cpu" or "cuda:N" for every numeric array of a batch; or that by name, with the rest on the CPU.
using Device = std::variant<std::string, std::map<std::string, std::string>>;

/// The options from `num_workers` to `allocate_pinned` only trade speed against memory, and change
/// no batch's values. What is left unset is chosen, and shown by `Loader::config`.
struct LoaderOptions {
  std::int64_t batch_size = 1;
  bool shuffle = false;
  /// Leaves out an epoch's last batch if it is not full. It is refused if that leaves no batch.
  bool drop_last = false;
  /// Replaces `shuffle`.
  std::optional<Sampler> sampler = std::nullopt;
  /// Replaces the four options above.
  std::optional<BatchSampler> batch_sampler = std::nullopt;
  /// Decides the order and every random draw. Ranks need the same, so with several it is 0 if
  /// unset.
  std::optional<std::uint64_t> seed = std::nullopt;
  std::vector<Transform> transforms = {};
  /// The fields to load; unset, all of them.
  std::optional<std::vector<std::string>> fields = std::nullopt;
  /// Adds "matrix": for each sample, 3×3 float32 from stored to output coordinates.
  bool matrix = false;
  MemoryFormat memory_format = MemoryFormat::contiguous;
  /// Threads that work for this loader at once; unset, this process's share of the cores. With 0,
  /// each batch is made by the thread that asks for it.
  std::optional<int> num_workers = std::nullopt;
  /// Batches kept ready, whatever the number of workers. More absorb longer stalls.
  std::optional<int> prefetch_factor = std::nullopt;
  /// Prefetches before and across epochs. False holds no batch buffers between epochs, and starts
  /// each with a wait.
  bool persistent_workers = true;
  /// With a GPU, batches come from `next_staged`.
  Device device = "cpu";
  /// Has the arrays that stay on the host made in memory from `allocate_pinned`.
  bool pin_memory = false;
  /// Workers call it at once, until the loader is closed. Where it returns null, ordinary memory is
  /// used. The DataLoader of torch.hpp supplies it.
  std::function<std::shared_ptr<std::byte>(std::size_t bytes)> allocate_pinned = {};
  /// Each rank takes its slice of a global batch, which has `world_size` times `batch_size`
  /// samples. So that all ranks take equal steps, a random order pads its last global batch, and a
  /// fixed order evens out its last two where that is needed and possible.
  int rank = 0;
  int world_size = 1;
};

/// Each field stacked over the samples, and "index", their positions in the dataset. A field `f`
/// with a ragged first axis is concatenated instead, and sample i owns the rows from `f_offsets[i]`
/// to `f_offsets[i + 1]`; per-instance fields share "instance_offsets".
using Batch = Sample;

/// A batch of which some arrays are on their way to GPUs.
struct StagedBatch {
  Batch host;
  /// One for each GPU.
  std::vector<Upload> uploads;
};

class Engine;

class Loader {
 public:
  /// One pass over the loader, which neither ends nor disturbs any other. It counts as an epoch
  /// once it is asked for a second batch, unless it runs inside another pass. The loader must
  /// outlive it.
  class Iterator {
   public:
    Iterator(Iterator&& other) noexcept;
    Iterator& operator=(Iterator&& other) noexcept;
    ~Iterator();

    /// These behave as the loader's own methods of the same names.
    std::optional<Batch> next();
    std::optional<StagedBatch> next_staged();

   private:
    friend class Loader;
    explicit Iterator(Engine& engine);

    Engine* engine_;
    std::uint64_t id_;
  };

  explicit Loader(const Dataset& dataset, LoaderOptions options = {});
  Loader(Loader&&) noexcept;
  Loader& operator=(Loader&&) noexcept;
  ~Loader();

  /// Rebuilds a loader from its `config`, on the dataset named there unless one is given.
  static Loader from_config(std::string_view config, const std::optional<Dataset>& dataset = {});

  /// The effective configuration as JSON, with every automatic choice filled in.
  [[nodiscard]] std::string config() const;

  [[nodiscard]] const Dataset& dataset() const;

  /// Batches in an epoch.
  [[nodiscard]] std::int64_t size() const;

  Iterator iterate();

  /// Ends the epoch that the last call started, and starts the next: 0 at first, or the one that
  /// `set_epoch` named.
  void start_epoch();

  /// The started epoch's next batch, or nothing at its end. A batch that could not be made throws;
  /// the call after that gives the following one.
  std::optional<Batch> next();

  /// Batches that the started epoch has left.
  [[nodiscard]] std::int64_t remaining() const;

  /// A copy of the batch that comes next, in this epoch or else in the following one.
  Batch peek();

  /// The same two for any `device`.
  std::optional<StagedBatch> next_staged();
  StagedBatch peek_staged();

  /// Waits for the batch that `peek` would show. True once that and `next` would not block.
  bool wait(std::chrono::milliseconds timeout);

  /// Names the epoch that the next `start_epoch` starts.
  void set_epoch(std::int64_t epoch);

  /// Applies from the next batch on.
  void set_transforms(std::vector<Transform> transforms);

  /// The loader's place in its run, as a small JSON object that any rank can load. After an epoch's
  /// last batch, that is the start of the next epoch.
  [[nodiscard]] std::string state_dict() const;

  /// Ends the current epoch. The next `start_epoch` goes on from that place, with that seed. The
  /// number of ranks may differ if the global batch size does not. Inside an epoch, the indices of
  /// a sampler must be those that it had: if not, starting the epoch throws.
  void load_state_dict(std::string_view state);

  /// How long the caller has waited and what for, with a verdict in words, as JSON. `reset` starts
  /// the count afresh.
  std::string stats(bool reset = false);

  /// Stops the work and frees the buffers that no batch holds. No batch can be asked for
  /// afterwards. With a GPU, this and the destructor wait for the deliveries that are queued.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dlcache
