# ResNet18 fine-tuned on the training split, then its features alone into the SVM.
defaults: [paper, _self_]
name: finetuned
views: [side_by_side]
stages: [1, 2]
finetune_steps: 1200
