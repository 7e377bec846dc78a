#include "base/machine.hpp"
#include "bindings.hpp"
#include "dlcache/upload_path.hpp"
#include "store/residency.hpp"
#include "store/schema.hpp"
#include "transforms/catalog.hpp"

namespace dlcache::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const WrongType& error) {
    // A long value is cut short, perhaps inside a character.
    const std::string text = error.what();
    PyErr_SetObject(
        PyExc_TypeError,
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")).ptr());
  }
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // Batches may be alive at exit.
  module.attr("version") = DLCACHE_VERSION;
  module.attr("codecs") =
      std::vector<std::string>(Names<Codec>::kAll.begin(), Names<Codec>::kAll.end());
  const nb::exception<Error> error(module, "Error");
  error.attr("__module__") = "dlcache";
  error.attr("__doc__") = "Raised when there is a problem with the data, a cache or the machine.";
  const nb::exception<OutOfGpuMemory> out_of_gpu_memory(module, "OutOfGpuMemory", error);
  nb::register_exception_translator(translate);

  module.def("check_field", [](std::string_view json) {
    return dump_json(field_to_json(field_from_json(parse_json(json, "the field"))));
  });
  module.def("usable_cores", usable_cores);
  module.def("usual_ram_budget", [] { return usual_budget(available_memory()); });
  module.def("describe_transforms", [] { return dump_json(describe_transforms()); });
  module.def("check_transform", [](std::string_view json) {
    return dump_json(transform_to_json(transform_from_json(parse_json(json, "the transform"))));
  });
  module.def("torch_upload_reason",
             [](int gpu) { return without_gil([&] { return torch_upload_reason(gpu); }); });
  bind_dataset(module);
  bind_writer(module);
  bind_step_workers(module);
  bind_loader(module);
  bind_keypoint_maps(module);
}

}  // namespace
}  // namespace dlcache::python

NB_MODULE(_core, module) { dlcache::python::bind(module); }
