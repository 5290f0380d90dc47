# Made by tests/diagnosis/rebuild_histories.py from flax 0.3.0 to 0.12.12.
"flax":
  "<0.4.0": "nn"
  "<0.6.0": "optim"
  ">=0.3.1": "errors"
  ">=0.3.5": "config traceback_util"
  ">=0.3.6,<0.4.0": "deprecated"
  ">=0.5.3": "ids"
  ">=0.6.3": "io"
  ">=0.6.4": "configurations"
  ">=0.7.4": "cursor"
  ">=0.8.0": "experimental"
  ">=0.8.1": "typing"
  ">=0.8.4": "nnx"
"flax.core":
  "<0.10.0": "trace_level"
  ">=0.10.2": "spmd"
  ">=0.3.1": "broadcast"
  ">=0.3.2,<0.3.3": "named_call unified_transforms"
  ">=0.3.3": "bind"
  ">=0.3.4": "DenyList"
  ">=0.4.1": "custom_vjp jvp remat remat_scan vjp while_loop"
  ">=0.6.3": "AxisMetadata map_axis_meta meta unbox"
  ">=0.6.6": "copy lazy_init partial_eval pop"
  ">=0.6.9": "pretty_repr"
"flax.experimental.nnx.nnx":
  ">=0.8.0,<0.8.2": "dataclasses flaglib"
  ">=0.8.0,<0.8.3": "graph_utils pytreelib"
  ">=0.8.3,<0.8.4": "graph training visualization"
"flax.linen":
  "<0.6.4": "ConvLSTM"
  "<0.7.0": "dotgetter"
  ">=0.10.0": "Fp8DirectDotGeneralOp"
  ">=0.10.2": "fold_rngs"
  ">=0.10.6": "Fp8DotGeneral Fp8Einsum"
  ">=0.3.1": "OptimizedLSTMCell broadcast"
  ">=0.3.3": "apply init init_with_output"
  ">=0.3.4": "DenyList"
  ">=0.3.5": "merge_param nowrap override_named_call"
  ">=0.3.6": "FrozenDict checkpoint jvp map_variables partitioning remat_scan vjp"
  ">=0.4.0": "PReLU custom_vjp"
  ">=0.4.1": "ConvLocal Sequential combinators dot_product_attention_weights pool while_loop"
  ">=0.4.2": "cond"
  ">=0.5.0": "dtypes hard_sigmoid hard_silu hard_swish hard_tanh logsumexp normalize one_hot relu6
    selu"
  ">=0.5.1": "summary tabulate"
  ">=0.5.3": "switch"
  ">=0.6.2": "kw_only_dataclasses"
  ">=0.6.3": "PARTITION_NAME Partitioned get_partition_spec meta unbox with_partitioning"
  ">=0.6.4": "ConvLSTMCell LogicallyPartitioned add_metadata_axis get_logical_axis_rules
    logical_axis_rules logical_to_mesh logical_to_mesh_axes set_logical_axis_rules spmd standardize
    with_logical_constraint with_logical_partitioning"
  ">=0.6.6": "RMSNorm ones_init zeros_init"
  ">=0.6.7": "RNN RNNCellBase"
  ">=0.6.8": "Bidirectional"
  ">=0.6.9": "experimental get_sharding logical_to_mesh_sharding"
  ">=0.7.4": "intercept_methods"
  ">=0.7.5": "Fp8DotGeneralOp MGUCell SpectralNorm WeightNorm fp8_ops"
  ">=0.8.0": "BatchApply MultiHeadAttention batch_apply grad value_and_grad"
  ">=0.8.0,<0.10.1": "GeGLU"
  ">=0.8.1": "InstanceNorm compact_name_scope"
  ">=0.8.2": "Einsum SimpleCell"
  ">=0.9.0": "NANOOFp8DotGeneralOp share_scope"
"flax.nn":
  ">=0.3.1,<0.3.6": "OptimizedLSTMCell"
"flax.nnx":
  ">=0.10.0": "Bidirectional GRUCell LSTMCell NodeStates OptimizedLSTMCell RNN RNNCellBase
    SimpleCell ids module nn object proxy_caller reprlib rnglib spmd statelib tracers training
    variablelib variables visualization"
  ">=0.10.1": "switch while_loop"
  ">=0.10.2": "checkify fori_loop"
  ">=0.10.3": "Perturbation summary tabulate variable_name_from_type variable_type_from_name"
  ">=0.10.4": "cached_partial filter_state from_flat_state map_state merge_state
    register_variable_name replace_by_pure_dict shard_map split_state to_flat_state to_pure_dict"
  ">=0.10.7": "OptState pure"
  ">=0.10.7,<0.11.0": "dataclasses field"
  ">=0.10.7,<0.11.1": "MutableArray freeze is_mutable_array mutable mutable_array"
  ">=0.11.0": "Data ModelAndOptimizer OptArray OptVariable data fork_rngs register_data_type"
  ">=0.11.0,<0.11.1": "use_mutable_arrays using_mutable_arrays"
  ">=0.11.0,<0.12.0": "is_data_type"
  ">=0.11.1": "Pytree pytreelib"
  ">=0.11.1,<0.12.1": "ArrayRef array_ref is_array_ref to_arrays to_refs use_refs using_refs"
  ">=0.11.2": "find_duplicates get_abstract_model identity logical_axis_rules"
  ">=0.12.0": "InstanceNorm PReLU check_pytree flatten is_data unflatten"
  ">=0.12.1": "FlatState SpectralNorm WeightNorm iter_children iter_modules recursive_map
    restore_int_paths set_metadata use_eager_sharding using_eager_sharding"
  ">=0.12.1,<0.12.3": "as_array_vars as_hijax_vars as_immutable_vars as_mutable_vars as_pytree_vars
    as_ref_vars use_hijax using_hijax"
  ">=0.12.1,<0.12.4": "eval_mode set_mode set_mode_info train_mode"
  ">=0.12.3": "var_defaults vars_as"
  ">=0.12.4": "view view_info"
  ">=0.12.5": "graphlib has_data jit_partial jvp vjp"
  ">=0.12.6": "abstract_with_sharding capture map set_graph_mode set_graph_updates
    transform_metadata with_attributes"
  ">=0.12.7": "as_abstract as_pure deprecations iter_module_children make_jaxpr prefix unpack
    with_rngs"
  ">=0.12.8": "EMA with_vars"
  ">=0.12.9": "RoPE dot_product_attention_with_rope"
  ">=0.8.4,<0.10.0": "EMPTY Empty errors examples nnx"
  ">=0.8.4,<0.10.6": "Jit Remat Scan Vmap"
  ">=0.8.4,<0.11.0": "ForkStates fork"
  ">=0.8.4,<0.11.2": "with_sharding_constraint"
  ">=0.8.5": "GraphState PathContains pmap traversals"
  ">=0.8.5,<0.10.6": "Pmap"
  ">=0.9.0": "Any Carry DiffState Everything GroupNorm MergeContext Nothing OfType PureState
    SplitContext StateAxes StateSharding WithTag bridge call custom_vjp extract filterlib from_tree
    merge_context reseed restore_rngs split_context split_rngs to_tree transforms"
  ">=0.9.0,<0.10.0": "TreeNode"
  ">=0.9.0,<0.10.4": "register_variable_name_type_pair"
"flax.nnx.bridge":
  ">=0.10.0,<0.10.1": "ModuleMeta"
  ">=0.10.0,<0.10.3": "register_variable_name_type_pair"
  ">=0.10.4": "with_partitioning"
  ">=0.10.5": "AttrPriority current_context current_module initializers interop linen_in_bridge_mdl
    nnx_in_bridge_mdl"
"flax.nnx.nnx":
  ">=0.8.4,<0.9.0": "compat"
  ">=0.8.5,<0.10.0": "traversals"
  ">=0.9.0,<0.10.0": "bridge extract"
"flax.nnx.nnx.transforms":
  ">=0.9.0,<0.10.0": "autodiff compilation deprecated general iteration"
"flax.nnx.training":
  ">=0.12.8": "ema"
"flax.nnx.transforms":
  ">=0.10.0,<0.10.6": "deprecated"
"flax.optim":
  "<0.4.1": "DynamicScale"
  ">=0.3.1,<0.6.0": "Adadelta adadelta"
  ">=0.3.5,<0.6.0": "AdaBelief adabelief"
"flax.training":
  ">=0.3.4": "early_stopping train_state"
  ">=0.6.0": "dynamic_scale"
  ">=0.6.6": "orbax_utils"
