// TensorLists, which recurrent layers, tf.TensorArray and the gradients of loops are made of.
#pragma once

#include "import/tensorflow/translate/item.h"

namespace berth::tensorflow {

// A list starts out loose: its elements are separate items, of any shapes, and it costs nothing at run time. To be
// indexed by a number that the program computes, or carried by a loop, it is packed into the rows of one tensor.
//
// Like TensorFlow's, a list never changes. Indices are not checked here unless they are constant.
class List {
 public:
  static constexpr int64_t kUnbounded = -1;

  struct Traits {
    std::optional<ElementType> element;  // None unless the elements are tensors.
    PartialShape shape;
    int64_t max_length = kUnbounded;
  };

  struct Packed {
    Tensor rows;    // There may be more than `length`. An element that was never set is zero.
    Tensor length;  // An i32.
    // The constant that every element equals, if there is one. The gradient of a loop keeps shapes in lists.
    std::optional<Tensor> repeated;
  };

  List(Emitter& emitter, Traits traits, std::variant<Items, Packed> contents)
      : emitter_(&emitter), traits_(std::move(traits)), contents_(std::move(contents)) {}
  static List OfRows(Tensor rows);
  Item ToItem() const { return std::make_shared<const List>(*this); }
  List With(std::variant<Items, Packed> contents) const { return {*emitter_, traits_, std::move(contents)}; }

  const Traits& traits() const { return traits_; }
  bool is_packed() const { return packed() != nullptr; }
  bool IsSameAs(const List& other) const;

  Tensor Length() const;
  // How many elements it has room for as it is.
  int64_t Capacity() const;
  // The shape of its elements, as far as the list and `hint` tell.
  PartialShape ElementShape(const PartialShape& hint = {}) const;
  // The constant that all its elements equal; Absent if it has no elements; and otherwise none.
  std::optional<Item> Repeated() const;

  // Each throws NotStatic if the length changes within a call, or if the elements have no one shape.
  Items Loosen() const;
  Packed Pack(const PartialShape& hint, int64_t capacity) const;

  // `hint` gives the shape of elements that were never set, which read as zeros.
  Item Get(Tensor index, const PartialShape& hint) const;
  Tensor Gather(Tensor indices, const PartialShape& hint) const;
  Tensor Stack(const PartialShape& hint) const;
  List Set(Tensor index, const Item& item) const;
  List Push(const Item& item) const;
  List WithoutLast() const;
  List Resize(int64_t length) const;

 private:
  const Packed* packed() const { return std::get_if<Packed>(&contents_); }
  Tensor Zeros(const PartialShape& hint, const Dims& leading) const;
  void RequireFits(const Item& item) const;

  Emitter* emitter_;
  Traits traits_;
  std::variant<Items, Packed> contents_;
};

}  // namespace berth::tensorflow
