// What the parts of the extension module share. Options and descriptions cross as JSON, and paths
// and keys as bytes; the dlcache package gives them their Python form.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "dlcache/array.hpp"

namespace dlcache::python {

namespace nb = nanobind;

void bind_dataset(nb::module_& module);
void bind_writer(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_step_workers(nb::module_& module);
void bind_keypoint_maps(nb::module_& module);

inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

/// Returns a NumPy array that shares the memory. NumPy has no bfloat16, so those bits come as
/// int16. Pass `owner` for memory that the array itself does not keep alive.
nb::object to_numpy(const Array& array, nb::object owner = nb::none());

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

ArrayView view_of(const InputArray& array);

/// Releases the GIL for as long as it exists.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// Takes the GIL for a moment to run signal handlers, and throws what they raise.
  void check_signals();

 private:
  PyThreadState* state_;
};

template <typename Body>
auto without_gil(const Body& body) {
  const WithoutGil released;
  return body();
}

}  // namespace dlcache::python
