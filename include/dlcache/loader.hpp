// A Loader turns a Dataset into batches ahead of time, on threads that all loaders share. Only one
// thread may use it at a time. A forked child may keep using its copy, unless that uses a GPU.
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

/// The memory layout of a batch's images. Their shape is B×C×H×W in both layouts.
enum class MemoryFormat : std::uint8_t { contiguous, channels_last };

/// A device ("cpu" or "cuda:N") for all numeric arrays of a batch, or a map from array names to
/// devices. Arrays that the map does not name stay on the CPU.
using Device = std::variant<std::string, std::map<std::string, std::string>>;

/// The options from `num_workers` to `allocate_pinned` affect speed, memory use and placement, but
/// never the values in a batch. The loader chooses any option that is unset, and `Loader::config`
/// shows its choice.
struct LoaderOptions {
  std::int64_t batch_size = 1;
  bool shuffle = false;
  /// Drops an epoch's last batch if it is not full. The loader throws if that leaves no batch.
  bool drop_last = false;
  /// Decides the order of the samples, in place of `shuffle`.
  std::optional<Sampler> sampler = std::nullopt;
  /// Decides the batches, in place of the four options above.
  std::optional<BatchSampler> batch_sampler = std::nullopt;
  /// Determines the order and all random augmentation. All ranks must use the same seed, so it
  /// defaults to 0 if there are several.
  std::optional<std::uint64_t> seed = std::nullopt;
  std::vector<Transform> transforms = {};
  /// Names the fields to load. By default, all are loaded.
  std::optional<std::vector<std::string>> fields = std::nullopt;
  /// Adds "matrix", a 3×3 float32 matrix for each sample that maps stored coordinates to output
  /// coordinates.
  bool matrix = false;
  MemoryFormat memory_format = MemoryFormat::contiguous;
  /// The maximum number of threads that work for this loader at once. The default is this process's
  /// part of the machine's cores. With 0, each batch is made by the thread that requests it.
  std::optional<int> num_workers = std::nullopt;
  /// The number of batches to keep ready, in total and not for each worker. A larger number hides
  /// longer stalls.
  std::optional<int> prefetch_factor = std::nullopt;
  /// If true, the loader prefetches before and across epochs. If false, it holds no batch buffers
  /// between epochs, and each epoch starts with a wait.
  bool persistent_workers = true;
  /// If this names a GPU, take the batches with `next_staged`.
  Device device = "cpu";
  /// If true, the arrays that stay on the host get their memory from `allocate_pinned`.
  bool pin_memory = false;
  /// Allocates pinned memory. Workers call it concurrently until the loader is closed. If it
  /// returns null, ordinary memory is used. The DataLoader of torch.hpp supplies it.
  std::function<std::shared_ptr<std::byte>(std::size_t bytes)> allocate_pinned = {};
  /// Each rank takes its slice of a global batch, which has `world_size` times `batch_size`
  /// samples. All ranks should take the same number of training steps. A random order therefore
  /// pads its last global batch. A fixed order redistributes the samples of its last two global
  /// batches, where that is necessary and possible.
  int rank = 0;
  int world_size = 1;
};

/// A batch has each field stacked over the samples, and "index", their positions in the dataset. A
/// field `f` with a ragged first axis is concatenated instead, and sample i owns the rows from
/// `f_offsets[i]` to `f_offsets[i + 1]`. Per-instance fields share "instance_offsets".
using Batch = Sample;

/// A batch in which some arrays are still to be delivered to GPUs.
struct StagedBatch {
  Batch host;
  /// There is one upload for each GPU.
  std::vector<Upload> uploads;
};

class Engine;

class Loader {
 public:
  /// One pass over the loader, independent of any other pass. It counts as an epoch once a second
  /// batch is requested, so peeking at one batch does not use up an epoch. The loader must outlive
  /// it.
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

  /// Recreates a loader from its `config`. Without `dataset`, it opens the dataset that the
  /// configuration names.
  static Loader from_config(std::string_view config, const std::optional<Dataset>& dataset = {});

  /// Returns the effective configuration as JSON, with every automatic choice filled in.
  [[nodiscard]] std::string config() const;

  [[nodiscard]] const Dataset& dataset() const;

  /// Returns the number of batches in an epoch.
  [[nodiscard]] std::int64_t size() const;

  Iterator iterate();

  /// Ends the current epoch, if any, and starts the next one. Epochs count up from 0, unless
  /// `set_epoch` selects another.
  void start_epoch();

  /// Returns the current epoch's next batch, or nothing at its end. If a batch could not be made,
  /// this throws, and the next call returns the following batch.
  std::optional<Batch> next();

  /// Returns the number of batches left in the current epoch.
  [[nodiscard]] std::int64_t remaining() const;

  /// Returns a copy of the next batch, from this epoch or else the following one.
  Batch peek();

  /// These are `next` and `peek` for any `device`, including a GPU.
  std::optional<StagedBatch> next_staged();
  StagedBatch peek_staged();

  /// Waits up to `timeout` for the next batch. Returns true if `peek` and `next` can return it
  /// without blocking.
  bool wait(std::chrono::milliseconds timeout);

  /// Selects the epoch that the next `start_epoch` starts.
  void set_epoch(std::int64_t epoch);

  /// Replaces the transforms, starting with the next batch.
  void set_transforms(std::vector<Transform> transforms);

  /// Returns the loader's position in its run, as a small JSON object that any rank can load. After
  /// an epoch's last batch, the position is the start of the next epoch.
  [[nodiscard]] std::string state_dict() const;

  /// Ends the current epoch. The next `start_epoch` resumes at the saved position, with the saved
  /// seed. The number of ranks may differ if the global batch size does not. To resume inside an
  /// epoch, a sampler must have the same indices as before, or starting the epoch throws.
  void load_state_dict(std::string_view state);

  /// Returns JSON with the time that the caller has waited for batches, and a diagnosis of the
  /// bottleneck. `reset` restarts the counters.
  std::string stats(bool reset = false);

  /// Stops the workers and frees the buffers that no batch uses. Requesting a batch afterwards
  /// throws. With a GPU, this and the destructor wait for any queued deliveries.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dlcache
