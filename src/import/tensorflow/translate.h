// Turns the graphs of a TensorFlow model into StableHLO.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "import/tensorflow/files/saved_model.h"
#include "import/tensorflow/translate/environment.h"

namespace berth::tensorflow {

// What a signature needs, whatever its inputs' shapes.
struct Survey {
  std::optional<Error> refusal;  // Lists all that Berth lacks.
  std::set<std::string_view> devices;
  bool writes_summaries = false;
};
// Covers what runs when the model is loaded, too.
Survey SurveySignature(const SavedModel& model, const SignatureDef& signature);

// A program for inputs of one set of shapes. Its results are the outputs, then the new values of the variables in
// `written`, and last, if there are `failures`, an i32: zero, or which of them happened, counting from one.
struct Translation {
  Module module;
  std::vector<Source> sources;  // One for each argument.
  std::vector<std::string> written;
  std::vector<Error> failures;
  // The variables that are set to a tensor in one of the model's files, which takes no program.
  std::vector<std::pair<std::string, HostTensor>> bound;
};

Translation TranslateSignature(const SavedModel& model, const SignatureDef& signature, std::span<const Type> inputs,
                               Environment& environment);
// For a model that has `restore`, and for one that has `initialize`.
Translation TranslateRestoring(const SavedModel& model, Environment& environment);
Translation TranslateInitializing(const SavedModel& model, Environment& environment);

}  // namespace berth::tensorflow
