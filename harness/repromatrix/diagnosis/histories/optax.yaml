# Made by tests/diagnosis/rebuild_histories.py from optax 0.0.6 to 0.2.9.
"optax":
  "<0.1.5": "ScaleByFromageState"
  "<0.1.8": "AdditiveWeightDecayState additive_weight_decay control_delta_method
    control_variates_jacobians fisher_diag hessian_diag hvp measure_valued_jacobians
    moving_avg_baseline pathwise_jacobians score_function_jacobians"
  "<0.2.5": "MaybeUpdateState maybe_update"
  ">=0.0.8": "AdaptiveGradClipState EmaState EmptyState ScaleBySM3State clip_by_block_rms
    cosine_similarity ema join_schedules lars linear_schedule log_cosh scale_by_param_block_norm
    scale_by_param_block_rms scale_by_sm3 sgdr_schedule sm3 warmup_cosine_decay_schedule
    warmup_exponential_decay_schedule"
  ">=0.0.9": "FactoredState MultiTransformState adafactor multi_transform scale_by_factored_rms"
  ">=0.0.9,<0.0.91": "FactoredParameterStats"
  ">=0.0.91": "safe_int32_increment safe_norm safe_root_mean_squares scale_gradient set_to_zero"
  ">=0.1.1": "ScaleByBeliefState stateless stateless_with_tree_map"
  ">=0.1.2": "ctc_loss ctc_loss_with_forward_probs"
  ">=0.1.3": "MaskedNode ShouldSkipUpdateFunction bias_correction per_example_global_norm_clip
    skip_large_updates skip_not_finite softmax_cross_entropy_with_integer_labels
    update_infinity_moment update_moment update_moment_per_elem_norm"
  ">=0.1.4": "MaskOrFn ScalarOrSchedule ScaleByAmsgradState ScaleByNovogradState adamax adamaxw
    amsgrad hinge_loss novograd optimistic_gradient_descent scale_by_adamax scale_by_amsgrad
    scale_by_novograd scale_by_optimistic_gradient"
  ">=0.1.5": "GradientTransformationExtraArgs ScaleByLionState TransformUpdateExtraArgsFn
    convex_kl_divergence kl_divergence lion scale_by_lion squared_error tree_map_params
    with_extra_args_support"
  ">=0.1.7": "contrib"
  ">=0.1.8": "InjectStatefulHyperparamsState WrappedSchedule inject_stateful_hyperparams losses
    named_chain per_example_layer_norm_clip projections scale_by_distance_over_gradients
    scale_by_learning_rate schedules second_order sigmoid_focal_loss tree_utils"
  ">=0.1.8,<0.2.7": "monte_carlo"
  ">=0.1.9": "nadam nadamw"
  ">=0.2.0": "ScaleByAdaDeltaState ScaleByBacktrackingLinesearchState ScaleByRpropState adadelta
    rprop scale_by_adadelta scale_by_backtracking_linesearch scale_by_rprop
    value_and_grad_from_state"
  ">=0.2.2": "polyak_sgd scale_by_polyak"
  ">=0.2.3": "ConditionallyMaskState ConditionallyTransformState ScaleByLBFGSState
    ScaleByZoomLinesearchState ZoomLinesearchInfo conditionally_mask conditionally_transform lbfgs
    normalize_by_update_norm ntxent safe_softmax_cross_entropy scale_by_lbfgs
    scale_by_zoom_linesearch transforms"
  ">=0.2.4": "ScaleByAdanState adan assignment optimistic_adam perturbations safe_increment
    scale_by_adan scale_by_sign sign_sgd warmup_constant_schedule"
  ">=0.2.5": "PartitionState nnls partition tree"
  ">=0.2.6": "SnapshotState freeze init_empty_state optimistic_adam_v2 selective_transform snapshot"
  ">=0.2.7": "MonitorState generalized_kl_divergence measure_with_ema microbatch microbatching
    monitor signum"
  ">=0.2.9": "ArrayTree"
"optax.assignment":
  ">=0.2.5": "base_hungarian_algorithm"
"optax.contrib":
  ">=0.1.8": "COCOBState DAdaptAdamWState DifferentiallyPrivateAggregateState NormalizeState
    ProdigyState ReduceLROnPlateauState SAMState SplitRealAndImaginaryState cocob dadapt_adamw
    differentially_private_aggregate dpsgd normalize prodigy reduce_on_plateau sam
    split_real_and_imaginary"
  ">=0.1.8,<0.2.2": "complex_valued mechanic privacy"
  ">=0.2.2": "_cocob _complex_valued _dadapt_adamw _mechanic _privacy _prodigy _reduce_on_plateau
    _sam"
  ">=0.2.3": "DoGState DoWGState MomoAdamState MomoState ScheduleFreeState _acprop _dog _momo
    _schedule_free acprop dog dowg momo momo_adam scale_by_acprop scale_by_cocob schedule_free
    schedule_free_adamw schedule_free_eval_params schedule_free_sgd"
  ">=0.2.5": "HutchinsonState MuonState ScaleByAdemamixState ScaleBySimplifiedAdEMAMixState
    SophiaState _ademamix _adopt _muon _sophia ademamix adopt hutchinson_estimator_diag_hessian muon
    scale_by_ademamix scale_by_adopt scale_by_muon scale_by_simplified_ademamix simplified_ademamix
    sophia"
  ">=0.2.6": "MuonDimensionNumbers"
  ">=0.2.7": "GaLoreDimensionNumbers GaLoreState MadgradState _galore _madgrad galore madgrad
    scale_by_galore scale_by_madgrad"
"optax.experimental":
  ">=0.1.1,<0.1.8": "SplitRealAndImaginaryState split_real_and_imaginary"
  ">=0.1.4,<0.1.8": "GradientTransformationWithExtraArgs named_chain"
  ">=0.2.7": "_aggregating aggregating"
"optax.losses":
  ">=0.2.2": "_fenchel_young make_fenchel_young_loss"
  ">=0.2.3": "_self_supervised multiclass_hinge_loss multiclass_perceptron_loss
    multiclass_sparsemax_loss ntxent perceptron_loss safe_softmax_cross_entropy sparsemax_loss"
  ">=0.2.5": "triplet_margin_loss"
  ">=0.2.6": "_segmentation binary_dice_loss dice_loss multiclass_generalized_dice_loss"
  ">=0.2.7": "generalized_kl_divergence"
"optax.projections":
  ">=0.2.3": "projection_simplex"
  ">=0.2.4": "projection_l1_ball projection_l1_sphere projection_l2_ball projection_l2_sphere
    projection_linf_ball"
  ">=0.2.6": "projection_halfspace projection_hyperplane projection_vector"
"optax.schedules":
  ">=0.1.8,<0.1.9": "_stateful"
  ">=0.1.8,<0.2.8": "inject"
  ">=0.2.3": "warmup_constant_schedule"
"optax.second_order":
  ">=0.1.8,<0.2.7": "_base _fisher _hessian"
  ">=0.2.7": "_deprecated"
"optax.transforms":
  ">=0.2.5": "_freezing freeze selective_transform"
  ">=0.2.6": "SnapshotState _monitoring snapshot"
  ">=0.2.7": "MonitorState measure_with_ema monitor"
"optax.tree":
  ">=0.2.6": "allclose min size"
"optax.tree_utils":
  ">=0.2.0": "tree_random_like"
  ">=0.2.2": "NamedTupleKey tree_get tree_get_all_with_path tree_set"
  ">=0.2.3": "_casting _random tree_bias_correction tree_cast tree_clip tree_full_like tree_l1_norm
    tree_update_infinity_moment tree_update_moment tree_update_moment_per_elem_norm tree_where"
  ">=0.2.4": "tree_dtype tree_linf_norm tree_max tree_split_key_like"
  ">=0.2.5": "tree_add_scale tree_batch_shape tree_cast_like tree_conj tree_norm tree_real
    tree_scale tree_unwrap_random_key_data"
  ">=0.2.6": "tree_allclose tree_min tree_size"
